# A cluster on one machine. docs/deployment.md has the steps. Studies use `storage: /studies`.
name: tightrope

x-node: &node
  image: tightrope:cpu
  pull_policy: never
  init: true
  restart: unless-stopped
  shm_size: 2gb
  volumes: [studies:/studies]
  environment: &environment
    RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?put it in docker/.env}
    # For an s3:// storage. Each is passed on only if it is set.
    AWS_ACCESS_KEY_ID:
    AWS_SECRET_ACCESS_KEY:
    AWS_DEFAULT_REGION:
    AWS_ENDPOINT_URL:

services:
  head:
    <<: *node
    build: {context: .., dockerfile: docker/Dockerfile, target: cpu}
    command: [head, --block, --port=6379, --num-cpus=0, --dashboard-host=0.0.0.0]
    environment:
      <<: *environment
      MLFLOW_TRACKING_URI: http://mlflow:5000
    ports: ["127.0.0.1:8265:8265"]
    healthcheck:
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/6379"]
      interval: 10s
      start_period: 60s

  worker:
    <<: *node
    command: [worker, --block, --address=head:6379, "--num-cpus=${WORKER_CPUS:-1}"]
    depends_on: {head: {condition: service_healthy}}
    deploy: {replicas: 2}

  gpu-worker:
    <<: *node
    profiles: [gpu]
    image: tightrope:cuda
    build: {context: .., dockerfile: docker/Dockerfile, target: cuda}
    command: [worker, --block, --address=head:6379]
    depends_on: {head: {condition: service_healthy}}
    deploy:
      resources: {reservations: {devices: [{driver: nvidia, count: all, capabilities: [gpu]}]}}

  mlflow:
    <<: *node
    command:
      - mlflow
      - --host=0.0.0.0
      - --port=5000
      - --allowed-hosts=mlflow:5000,127.0.0.1:5000,localhost:5000
      - --backend-store-uri=postgresql+psycopg2://mlflow@postgres/mlflow
    environment:
      PGPASSWORD: ${POSTGRES_PASSWORD:?put it in docker/.env}
    volumes: [artifacts:/home/tightrope/mlflow]
    ports: ["127.0.0.1:5000:5000"]
    networks: [default, database]
    depends_on: {postgres: {condition: service_healthy}}

  postgres:
    image: postgres:15.18-bookworm
    user: postgres
    restart: unless-stopped
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put it in docker/.env}
    volumes: [database:/var/lib/postgresql/data]
    networks: [database]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=mlflow]
      interval: 5s
      start_period: 30s

networks:
  database: {internal: true}

volumes:
  studies:
  artifacts:
  database:
