#!/bin/sh
# Installs TypeScript and Biome for `make lint`, at the versions in the lock file. Does nothing if they are there.
set -eu
cd "$(dirname "$0")/js-tools"

fail() {
  echo "$*" >&2
  exit 1
}

if ! command -v node >/dev/null || ! command -v npm >/dev/null; then
  fail "make lint checks the JavaScript, and needs Node.js 20 or later with npm. Install them (https://nodejs.org), and run this again."
fi

# Both tools are native programs, so an installation fits only the kind of machine that made it.
stamp=node_modules/installed
wanted="$(uname -sm) $(cat package.json package-lock.json | cksum)"
if [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ]; then
  exit 0
fi

echo "Installing TypeScript and Biome into scripts/js-tools."
npm ci --include=dev --include=optional --ignore-scripts --no-audit --no-fund --loglevel=error ||
  fail "TypeScript and Biome could not be installed; the cause is above. Check the network, and run this again."
echo "$wanted" >"$stamp"
