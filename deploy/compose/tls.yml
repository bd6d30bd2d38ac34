# Opens the service to other machines, over TLS:
#
#   NESTLING_TLS=/etc/nestling docker compose -f docker-compose.yml -f deploy/compose/tls.yml up --detach
#
# That folder holds ca.pem, server.pem and server.key. The certificate names this host
# and "server". --plaintext is left only for the replicas, on their private network.
services:
  server:
    command: >-
      serve --listen :7433 --http :7434 --plaintext --log-format json
      --pool default=worker:7000 --pool-token-file /secrets/workers/token
      --tls-cert /tls/server.pem --tls-key /tls/server.key
    healthcheck:
      test: [CMD, nestling, health, --server, "server:7433", --tls-ca, /tls/ca.pem]
    ports: !override
      - ${NESTLING_PORT:-7433}:7433
      - ${NESTLING_HTTP_PORT:-7434}:7434
    volumes:
      - ${NESTLING_TLS:?set it to the folder with ca.pem, server.pem and server.key}:/tls:ro

  prometheus:
    command: --config.file=/etc/prometheus/prometheus-tls.yml --storage.tsdb.path=/prometheus --storage.tsdb.retention.time=90d
    volumes:
      - ${NESTLING_TLS}/ca.pem:/tls/ca.pem:ro
