# Opens the service to other machines, which it does only with TLS. In .env:
#
#   COMPOSE_FILE=docker-compose.yml:deploy/compose/tls.yml
#   NESTLING_TLS=/etc/nestling
#
# That folder holds ca.pem, server.pem and server.key. The certificate names this host and "server".
services:
  server:
    environment:
      NESTLING_SERVE_PLAINTEXT: "false"
    ports: !override
      - ${NESTLING_PORT:-7433}:7433
      - ${NESTLING_HTTP_PORT:-7434}:7434
    volumes:
      - ${NESTLING_TLS:?set it to the folder with ca.pem, server.pem and server.key}:/tls:ro,z
