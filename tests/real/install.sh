#!/bin/sh
# Installs the real agents into .real/. What is already there at the pinned version is left alone.
set -eu

REAL="$(cd "$(dirname "$0")/../.." && pwd)/.real"
NODE_MAJOR=22
PATH="$REAL/node/bin:$PATH"

node_is_recent() {
  command -v npm >/dev/null 2>&1 &&
    node -e "process.exit(parseInt(process.versions.node) >= $NODE_MAJOR ? 0 : 1)" 2>/dev/null
}

install_agent() {
  if [ "$(cat "$REAL/$1/pinned" 2>/dev/null)" != "$2" ]; then
    echo "Installing $2"
    npm install --prefix "$REAL/$1" --ignore-scripts --no-audit --no-fund --loglevel=error "$2"
    echo "$2" >"$REAL/$1/pinned"
  fi
}

mkdir -p "$REAL"
if ! node_is_recent; then
  if ! command -v micromamba >/dev/null 2>&1; then
    echo "The real agents need Node.js $NODE_MAJOR or later, with npm. Install it, or micromamba, and try again." >&2
    exit 1
  fi
  micromamba create --yes --quiet --prefix "$REAL/node" --channel conda-forge "nodejs>=$NODE_MAJOR"
  hash -r
fi

install_agent claude @agentclientprotocol/claude-agent-acp@0.101.0
install_agent opencode opencode-ai@1.19.5
install_agent qwen @qwen-code/qwen-code@0.24.4
