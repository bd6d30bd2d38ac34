# A service with its workers and monitoring. docs/operations.md is the manual, and lists
# the settings, which go in a file .env beside this one.
#
#   docker compose up --detach
#   docker compose exec server nestling token create alice
#
# Its ports are open to this machine alone. deploy/compose/tls.yml opens them to others.
name: nestling

x-service: &service
  extends: {file: deploy/compose/common.yml, service: service}
  depends_on:
    secrets: {condition: service_completed_successfully}

x-health: &health
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 1m

services:
  secrets:
    extends: {file: deploy/compose/common.yml, service: job}
    command: [prepare, stack]
    volumes:
      - data:/data
      - prometheus-secret:/secrets/prometheus
      - grafana-secret:/secrets/grafana

  # It only builds the example's image. If "worker" did, it would overwrite an image of yours.
  example:
    extends: {file: deploy/compose/common.yml, service: service}
    restart: "no"
    image: ${COMPOSE_PROJECT_NAME}-worker
    build: {context: ., target: worker}
    entrypoint: ["true"]
    network_mode: none

  server:
    <<: *service
    image: ${COMPOSE_PROJECT_NAME}
    pull_policy: never
    command: serve
    # These stand for flags, and stay in force under an override that has a command of its own.
    environment:
      NESTLING_SERVE_LISTEN: :7433
      NESTLING_SERVE_HTTP: :7434
      NESTLING_SERVE_LOG_FORMAT: json
      NESTLING_SERVE_PLAINTEXT: "true"
      NESTLING_SERVE_TLS_CERT: ${NESTLING_TLS:+/tls/server.pem}
      NESTLING_SERVE_TLS_KEY: ${NESTLING_TLS:+/tls/server.key}
      NESTLING_SERVE_TLS_CLIENT_CA: ${NESTLING_MUTUAL_TLS:+/tls/ca.pem}
      NESTLING_HEALTH_TLS_CA: ${NESTLING_TLS:+/tls/ca.pem}
      NESTLING_HEALTH_TLS_CERT: ${NESTLING_MUTUAL_TLS:+/tls/stack.pem}
      NESTLING_HEALTH_TLS_KEY: ${NESTLING_MUTUAL_TLS:+/tls/stack.key}
    healthcheck:
      <<: *health
      test: [CMD, nestling, health, --server, "server:7433", --plaintext]
    stop_grace_period: 30s
    mem_limit: ${NESTLING_SERVER_MEMORY:-0}
    read_only: true
    tmpfs: [/tmp]
    networks: [pool, monitoring]
    ports:
      - 127.0.0.1:${NESTLING_PORT:-7433}:7433
      - 127.0.0.1:${NESTLING_HTTP_PORT:-7434}:7434
    volumes:
      - data:/data
      - workers-secret:/secrets/workers:ro # For workers that the server calls.
      - ${NESTLING_TLS:-nothing}:/tls:ro${NESTLING_TLS:+,z}

  # Workers dial in, so neither more of them nor another pool changes the server.
  worker:
    <<: *service
    extends: {file: deploy/compose/common.yml, service: worker}
    image: ${NESTLING_WORKER_IMAGE:-${COMPOSE_PROJECT_NAME}-worker}
    environment:
      NESTLING_WORKER_SERVER: server:7433
      NESTLING_WORKER_POOL: default
      NESTLING_WORKER_TOKEN_FILE: /secrets/workers/token
      NESTLING_WORKER_PLAINTEXT: "true" # Unless the next line asks for TLS.
      NESTLING_WORKER_TLS_CA: ${NESTLING_TLS:+/secrets/workers/ca.pem}
    networks: [pool]

  # It has no password, so it has no port: only Grafana reaches it.
  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    command: >-
      --config.file=/opt/nestling/prometheus/prometheus${NESTLING_MUTUAL_TLS:+-mutual}${NESTLING_TLS:+-tls}.yml
      --enable-feature=auto-reload-config --storage.tsdb.path=/prometheus --storage.tsdb.retention.time=90d
    healthcheck:
      <<: *health
      # BusyBox's wget ignores no_proxy, so -Y turns proxies off.
      test: [CMD, wget, -Y, "off", -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
    networks: [monitoring]
    volumes:
      - shared:/opt/nestling:ro
      - prometheus-secret:/secrets/prometheus:ro
      - prometheus:/prometheus

  grafana:
    <<: *service
    image: grafana/grafana:12.1.0
    user: "65534:0" # The owner of its password file, in the group that owns Grafana's own.
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /secrets/grafana/password
      GF_PATHS_PROVISIONING: /opt/nestling/grafana/provisioning
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /opt/nestling/grafana/dashboards/nestling.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      NO_PROXY: prometheus
    healthcheck:
      <<: *health
      test: [CMD, wget, -Y, "off", -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
    networks: [monitoring]
    ports:
      - 127.0.0.1:${NESTLING_GRAFANA_PORT:-3000}:3000
    volumes:
      - shared:/opt/nestling:ro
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
  shared: # The program, and the configuration of Prometheus and Grafana.
  nothing: # Stands in for a folder that .env does not name.
