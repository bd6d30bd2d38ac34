# Workers for a further host. They dial in, so the host needs no open port. In .env, in a checkout:
#
#   COMPOSE_FILE=deploy/compose/workers.yml
#   NESTLING_SERVER=head.example.org:7433
#   NESTLING_TLS=/etc/nestling
#   NESTLING_WORKER_IMAGE=my-model
#   NESTLING_TOKEN=...
name: nestling-workers

services:
  prepare:
    extends: {file: common.yml, service: job}
    command: [prepare, workers]
    volumes:
      - ${NESTLING_TLS:?set it to the folder with ca.pem}:/tls:ro,z

  worker:
    extends: {file: common.yml, service: worker}
    image: ${NESTLING_WORKER_IMAGE:?set it to the image of your likelihood}
    depends_on:
      prepare: {condition: service_completed_successfully}
    environment:
      NESTLING_WORKER_SERVER: ${NESTLING_SERVER:?set it to the HOST:PORT of the service}
      NESTLING_WORKER_POOL: ${NESTLING_POOL:-default}
      NESTLING_WORKER_TLS_CA: /secrets/workers/ca.pem
      NESTLING_TOKEN: ${NESTLING_TOKEN:?set it to a token with the role worker}

volumes:
  shared:
  workers-secret:
  nothing:
