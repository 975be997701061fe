# From the repository's root: docker build -f deploy/Dockerfile -t nightdesk .
FROM node:22-bookworm-slim

RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        bubblewrap ca-certificates chromium fonts-dejavu-core fonts-noto-color-emoji git openssh-client \
        python3 python3-venv tini \
    && rm -rf /var/lib/apt/lists/*
RUN npm install --global --ignore-scripts --no-audit --no-fund @agentclientprotocol/claude-agent-acp@0.101.0

WORKDIR /opt/nightdesk
COPY requirements.lock ./
RUN python3 -m venv venv && venv/bin/pip install --no-cache-dir --no-deps --requirement requirements.lock
COPY pyproject.toml README.md source/
COPY hub source/hub
COPY adapters source/adapters
# Such as "postgres,workers". The larger lock file pins every extra.
ARG EXTRAS=""
COPY requirements-dev.lock ./
RUN venv/bin/pip install --no-cache-dir --constraint requirements-dev.lock "./source${EXTRAS:+[$EXTRAS]}" \
    && rm -r source \
    && ln -s /opt/nightdesk/venv/bin/nightdesk /usr/local/bin/nightdesk \
    && install -d -o node -g node -m 700 /data /workspaces

# The base image's user, with id 1000.
USER node
ENV NIGHTDESK_HOME=/data
WORKDIR /workspaces
VOLUME ["/data", "/home/node"]
EXPOSE 7474
HEALTHCHECK --start-period=60s CMD ["python3", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:7474/healthz', timeout=5)"]
ENTRYPOINT ["tini", "--", "nightdesk"]
CMD ["up"]
