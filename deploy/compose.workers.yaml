# A hub, PostgreSQL, Temporal and two workers. docs/scaling.md says how to start it.
name: nightdesk-workers

x-nightdesk: &nightdesk
  build:
    context: ..
    dockerfile: deploy/Dockerfile
    args:
      EXTRAS: postgres,workers
  restart: unless-stopped
  # bubblewrap needs these, and they weaken the container's own walls. Without them agents run with no sandbox,
  # where they can read the tokens of their container.
  security_opt:
    - seccomp=unconfined
    - apparmor=unconfined
    - systempaths=unconfined

x-worker: &worker
  <<: *nightdesk
  command: worker
  # More than worker.drain, so that running turns finish.
  stop_grace_period: 11m
  # The image's own check asks a hub. A worker listens on no port.
  healthcheck:
    disable: true
  environment:
    ANTHROPIC_API_KEY:
    NIGHTDESK_WORKER_TOKEN: ${NIGHTDESK_WORKER_TOKEN:?Set it to the output of openssl rand -hex 32}
  networks: [work]
  depends_on: [hub, temporal]

services:
  hub:
    <<: *nightdesk
    stop_grace_period: 40s
    ports:
      - "127.0.0.1:7474:7474"
    environment:
      NIGHTDESK_STORE_URL: postgres://nightdesk:${POSTGRES_PASSWORD}@postgres/nightdesk
      NIGHTDESK_WORKER_TOKEN: ${NIGHTDESK_WORKER_TOKEN}
    volumes:
      - data:/data
      - ./workers/hub.toml:/data/config.toml:ro
      # Git's credentials.
      - user:/home/node
      - ${WORKSPACES:?Set WORKSPACES to the folder that holds your repositories}:/workspaces
    networks: [work, store]
    depends_on:
      postgres:
        condition: service_healthy
      temporal:
        condition: service_started

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: nightdesk
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it to the output of openssl rand -hex 32}
    volumes:
      - postgres:/var/lib/postgresql/data
    networks: [store]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=nightdesk]
      interval: 5s

  # The development server, which asks for no credentials. Nothing in it needs a backup: workers join again.
  temporal:
    image: temporalio/temporal:1.7.0
    restart: unless-stopped
    command: server start-dev --headless --ip 0.0.0.0 --db-filename /tmp/temporal.db
    networks: [work]

  worker-1:
    <<: *worker
    hostname: worker-1
    volumes:
      - worker-1:/data
      - ./workers/worker.toml:/data/config.toml:ro

  worker-2:
    <<: *worker
    hostname: worker-2
    volumes:
      - worker-2:/data
      - ./workers/worker.toml:/data/config.toml:ro

networks:
  work:
  store:
    internal: true

volumes:
  data:
  user:
  postgres:
  worker-1:
  worker-2:
