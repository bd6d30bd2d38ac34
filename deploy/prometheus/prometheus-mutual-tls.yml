global: {scrape_interval: 15s, evaluation_interval: 15s}
rule_files: [alerts.yml]
scrape_configs:
  - job_name: nestling
    authorization: {credentials_file: /secrets/prometheus/token}
    scheme: https
    tls_config:
      ca_file: /secrets/prometheus/ca.pem
      cert_file: /secrets/prometheus/stack.pem
      key_file: /secrets/prometheus/stack.key
    static_configs:
      - targets: ["server:7434"]
