# Copy this file and ../prometheus/alerts.yml into the folder $NESTLING_SLURM. It finds each job by itself.
global: {scrape_interval: 15s, evaluation_interval: 15s}
rule_files: [alerts.yml]
scrape_configs:
  - job_name: nestling
    scheme: https
    tls_config: {ca_file: ca.pem}
    authorization: {credentials_file: prometheus.token}
    file_sd_configs:
      - files: [targets/*.json]
        refresh_interval: 30s # A shared file system gives no notice of new files.
