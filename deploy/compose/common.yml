# What docker-compose.yml and workers.yml both extend. docs/operations.md lists the settings.
# The option z labels a folder for SELinux.
services:
  service:
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    logging:
      driver: json-file
      options: {max-size: 20m}

  # Runs once at each "up". Only it builds the image, so nothing else is replaced by a build.
  job:
    extends: service
    restart: "no"
    image: ${COMPOSE_PROJECT_NAME}
    build: {context: ../.., target: server}
    entrypoint: [env]
    network_mode: none
    environment:
      TLS: ${NESTLING_TLS:+yes}
      MUTUAL_TLS: ${NESTLING_MUTUAL_TLS:-}
    volumes:
      - shared:/opt/nestling
      - workers-secret:/secrets/workers
      - ${NESTLING_TLS:-nothing}:/tls:ro${NESTLING_TLS:+,z}

  # Any image will do, since nestling itself comes from the volume "shared".
  worker:
    extends: service
    scale: ${NESTLING_WORKER_REPLICAS:-1}
    entrypoint: [/opt/nestling/nestling]
    command: worker -- ${NESTLING_WORKER_COMMAND:-./run}
    working_dir: ${NESTLING_WORKER_FOLDER:+/nestling/work}
    user: ${NESTLING_WORKER_USER:-65534:65534}
    group_add: ["65534", "${NESTLING_WORKER_GROUP:-65533}"] # The first may read the token.
    environment:
      NESTLING_WORKER_WAIT: 1h
      NESTLING_WORKER_DRAIN: ${NESTLING_WORKER_DRAIN:-1m}
      NESTLING_WORKER_HEALTH: 127.0.0.1:7435
      NESTLING_WORKER_TLS_CERT: ${NESTLING_MUTUAL_TLS:+/secrets/workers/stack.pem}
      NESTLING_WORKER_TLS_KEY: ${NESTLING_MUTUAL_TLS:+/secrets/workers/stack.key}
      HOME: /tmp
      OMP_NUM_THREADS: &threads ${NESTLING_WORKER_THREADS:-1}
      OPENBLAS_NUM_THREADS: *threads
      MKL_NUM_THREADS: *threads
      JULIA_NUM_THREADS: *threads
      NVIDIA_VISIBLE_DEVICES: ${NESTLING_WORKER_GPUS:-void}
    runtime: ${NESTLING_WORKER_GPUS:+nvidia}
    mem_limit: ${NESTLING_WORKER_MEMORY:-0}
    shm_size: ${NESTLING_WORKER_SHM:-1g}
    stop_grace_period: ${NESTLING_WORKER_DRAIN:-1m}15s # Fifteen seconds more than the drain.
    healthcheck:
      test: [CMD, /opt/nestling/nestling, health, --server, "127.0.0.1:7435"]
      interval: 30s
      timeout: 10s
      start_period: 5m
    init: true
    volumes:
      - shared:/opt/nestling:ro
      - workers-secret:/secrets/workers:ro
      - ${NESTLING_WORKER_FOLDER:-nothing}:/nestling/work${NESTLING_WORKER_FOLDER:+:z}
      - ${NESTLING_WORKER_INPUT:-nothing}:/nestling/input:ro${NESTLING_WORKER_INPUT:+,z}
