# export WORKSPACES=~/src
# docker compose -f deploy/compose.yaml run --rm hub init --listen 0.0.0.0:7474
# docker compose -f deploy/compose.yaml up --detach
name: nightdesk

services:
  hub:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    restart: unless-stopped
    # More than server.drain, so that the last answers go out.
    stop_grace_period: 40s
    ports:
      - "127.0.0.1:7474:7474"
    environment:
      - ANTHROPIC_API_KEY
    volumes:
      - data:/data
      # The agent's sign-in, and git's credentials.
      - user:/home/node
      - ${WORKSPACES:?Set WORKSPACES to the folder that holds your repositories}:/workspaces
    # bubblewrap needs these, and they weaken the container's own walls. Without them agents run with no sandbox,
    # where they can read the hub's tokens.
    security_opt:
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined

volumes:
  data:
  user:
