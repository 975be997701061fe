# From the repository's root: docker build -f deploy/Dockerfile --build-arg UID="$(id -u)" -t nightdesk .
FROM docker.io/library/node:22-bookworm-slim

# The first three lines are for the hub. The rest is what agents need to build a usual Node, Python or C project.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        bubblewrap ca-certificates git openssh-client tini \
        chromium fonts-dejavu-core fonts-noto-color-emoji \
        python3 python3-venv \
        build-essential libffi-dev libpq-dev libssl-dev pkg-config python-is-python3 python3-dev python3-pip \
        curl file jq less procps ripgrep sqlite3 unzip xz-utils zip \
    && rm -rf /var/lib/apt/lists/*
RUN npm install --global --ignore-scripts --no-audit --no-fund \
        @agentclientprotocol/claude-agent-acp@0.101.0 pnpm@10 \
    && npm cache clean --force \
    && pip install --no-cache-dir --break-system-packages "uv==0.*"

WORKDIR /opt/nightdesk
COPY requirements.lock ./
RUN python3 -m venv venv && venv/bin/pip install --no-cache-dir --no-deps --requirement requirements.lock

# For the gate: the servers that it starts, each with new data, and the letters of scripts that DejaVu lacks.
RUN mkdir --parents /etc/postgresql-common/createcluster.d \
    && echo "create_main_cluster = false" >/etc/postgresql-common/createcluster.d/none.conf \
    && apt-get update \
    && apt-get install --yes --no-install-recommends postgresql redis-server fonts-noto-cjk fonts-noto-core \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml README.md source/
COPY hub source/hub
COPY adapters source/adapters
# Such as "postgres,workers". The larger lock file pins every extra.
ARG EXTRAS=""
COPY requirements-dev.lock ./
RUN venv/bin/pip install --no-cache-dir --constraint requirements-dev.lock "./source${EXTRAS:+[$EXTRAS]}" \
    && rm -r source \
    && ln -s /opt/nightdesk/venv/bin/nightdesk /usr/local/bin/nightdesk

# The owner of your repositories. Git refuses those of another user, and the hub must write its branches there.
ARG UID=1000
RUN usermod --non-unique --uid "$UID" node \
    && install -d -o node -g node -m 700 /data /workspaces
USER node
ENV NIGHTDESK_HOME=/data LANG=C.UTF-8
WORKDIR /workspaces
VOLUME ["/data", "/home/node"]
EXPOSE 7474
HEALTHCHECK --start-period=60s CMD ["curl", "--fail", "--silent", "--noproxy", "*", "--max-time", "5", "http://127.0.0.1:7474/healthz"]
ENTRYPOINT ["tini", "--", "nightdesk"]
CMD ["up"]
