# Workers for a further host. They dial in, so the host needs no open port.
#
#   export NESTLING_SERVER=head.example.org:7433 NESTLING_TOKEN=$(cat worker.token) NESTLING_CA=$PWD/ca.pem
#   NESTLING_WORKER_IMAGE=my-model docker compose -f deploy/compose/workers.yml up --detach --scale worker=16
name: nestling-workers

services:
  worker:
    image: ${NESTLING_WORKER_IMAGE:?set it to the image of your likelihood}
    command: >-
      worker --server ${NESTLING_SERVER:?set it to the HOST:PORT of the service} --pool ${NESTLING_POOL:-default}
      --tls-ca /tls/ca.pem --wait 1h -- ./run
    environment:
      NESTLING_TOKEN: ${NESTLING_TOKEN:?set it to a token with the role worker}
    healthcheck:
      test: [CMD, nestling, health, --server, "${NESTLING_SERVER}", --tls-ca, /tls/ca.pem]
      interval: 1m
    init: true
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    logging: {driver: local}
    volumes:
      - ${NESTLING_CA:?set it to the full path of ca.pem}:/tls/ca.pem:ro
