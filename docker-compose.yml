# A service with its workers and monitoring. docs/operations.md is the manual.
#
#   docker compose up --detach --scale worker=16
#   docker compose exec server nestling token create alice
#
# Its ports are open to this machine alone. deploy/compose/tls.yml opens them to others.
name: nestling

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local} # Its files are rotated.

x-health: &health
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 1m

x-after-secrets: &after-secrets
  secrets: {condition: service_completed_successfully}

services:
  secrets:
    <<: *service
    restart: "no"
    build: {context: ., target: server}
    entrypoint: [make-secrets, /secrets]
    network_mode: none
    volumes:
      - data:/data
      - workers-secret:/secrets/workers
      - prometheus-secret:/secrets/prometheus
      - grafana-secret:/secrets/grafana

  server:
    <<: *service
    image: nestling
    pull_policy: build
    build: {context: ., target: server}
    depends_on: *after-secrets
    # The name "worker" stands for every replica, and is looked up again as they come and go.
    command: >-
      serve --listen :7433 --http :7434 --plaintext --log-format json
      --pool default=worker:7000 --pool-token-file /secrets/workers/token
    healthcheck:
      <<: *health
      test: [CMD, nestling, health, --server, "127.0.0.1:7433"]
    stop_grace_period: 30s
    read_only: true
    tmpfs: [/tmp]
    ulimits: {nofile: 65536}
    networks: [pool, monitoring]
    ports:
      - 127.0.0.1:${NESTLING_PORT:-7433}:7433
      - 127.0.0.1:${NESTLING_HTTP_PORT:-7434}:7434
    volumes:
      - data:/data
      - workers-secret:/secrets/workers:ro

  worker:
    <<: *service
    image: nestling-worker
    pull_policy: build
    build: {context: ., target: worker}
    depends_on: *after-secrets
    command: worker --listen :7000 --plaintext --token-file /secrets/workers/token -- ./run
    healthcheck:
      <<: *health
      test: [CMD, nestling, health, --server, "127.0.0.1:7000"]
    init: true
    networks: [pool]
    volumes:
      - workers-secret:/secrets/workers:ro

  # It has no password, so it has no port: only Grafana reaches it.
  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    depends_on: *after-secrets
    command: --config.file=/etc/prometheus/prometheus.yml --storage.tsdb.path=/prometheus --storage.tsdb.retention.time=90d
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
    networks: [monitoring]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus-secret:/secrets/prometheus:ro
      - prometheus:/prometheus

  grafana:
    <<: *service
    image: grafana/grafana:12.1.0
    depends_on: *after-secrets
    user: "65534:0" # The owner of its password file, in the group that owns Grafana's own.
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /secrets/grafana/password
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/nestling.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
    networks: [monitoring]
    ports:
      - 127.0.0.1:${NESTLING_GRAFANA_PORT:-3000}:3000
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana-secret:/secrets/grafana:ro
      - grafana:/var/lib/grafana

networks:
  pool:
  monitoring:

volumes:
  data:
  prometheus:
  grafana:
  workers-secret:
  prometheus-secret:
  grafana-secret:
