# A cluster on one Docker host. DATA is the folder that holds the input and takes the output.
#
#   export DATA=/path/to/screens
#   docker compose -f deploy/compose.yaml up -d                  # add --profile gpu for a GPU
#   docker compose -f deploy/compose.yaml run --rm driver \
#       morphoscale run /data/plate -o /data/out --scheduler tcp://scheduler:8786
#
# Allow 3 GB of the host's memory for each of the WORKERS, and 16 GB for the GPU worker. Without
# --memory-limit 0, Dask would hold each to one core's part of it. RUN_AS is the user who owns DATA.
# No port is published: only these containers reach the scheduler.
name: morphoscale

x-node: &node
  image: morphoscale:cpu
  build: { context: .., dockerfile: deploy/Dockerfile.cpu }
  user: ${RUN_AS:-1000:1000}
  # Cellpose's weights are downloaded once, to where every container finds them.
  environment: { HF_HOME: /data/.huggingface }
  volumes:
    - type: bind
      source: ${DATA:?set DATA to the folder that holds your screens}
      target: /data

services:
  scheduler:
    <<: *node
    command: [dask, scheduler, --no-dashboard, --dashboard-address, "127.0.0.1:8787"]

  worker:
    <<: *node
    command: [dask, worker, "tcp://scheduler:8786", --nthreads, "1", --memory-limit, "0"]
    depends_on: [scheduler]
    restart: unless-stopped
    deploy:
      replicas: ${WORKERS:-4}

  gpu-worker:
    <<: *node
    image: morphoscale:cuda
    build: { context: .., dockerfile: deploy/Dockerfile.cuda }
    command:
      [dask, worker, "tcp://scheduler:8786", --nthreads, "1", --memory-limit, "0", --resources, GPU=1]
    depends_on: [scheduler]
    restart: unless-stopped
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, device_ids: ["0"], capabilities: [gpu] }

  driver:
    <<: *node
    profiles: [driver]
