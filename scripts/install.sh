#!/bin/sh
# install.sh LOCK: makes .venv hold Nightdesk and the versions in that lock file. Does nothing if it already does.
set -eu
lock=$1
stamp=.venv/installed-$lock
wanted="$(pwd) $(cat "$lock" pyproject.toml | cksum)"

fail() {
  echo "$*" >&2
  exit 1
}

is_new_enough() {
  "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
}

find_python() {
  for name in ${PYTHON:-} python3 python3.13 python3.12 python3.11 python3.14 python; do
    if is_new_enough "$name"; then
      command -v "$name"
      return
    fi
  done
}

# An editable install is not compiled, and where PYTHONDONTWRITEBYTECODE is set it would be at every start.
compile() {
  .venv/bin/python -m compileall -q hub adapters || true
}

if is_new_enough .venv/bin/python && [ -x .venv/bin/nightdesk ] && [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ]; then
  compile
  exit 0
fi

case $(uname -s) in
  MINGW* | MSYS* | CYGWIN*) fail "On Windows, Nightdesk runs in WSL. Run 'wsl --install', and clone it there." ;;
esac

echo "Installing Nightdesk into .venv. The first time takes a minute or two."
python=$(find_python)
offline="The packages could not be installed; the cause is above. Check the network, and run this again."
if command -v uv >/dev/null; then
  is_new_enough .venv/bin/python || uv venv --quiet --allow-existing --python "${python:->=3.11}" .venv ||
    fail "uv found no Python to use. Install Python 3.11 or later, and run this again."
  uv pip install --quiet --python .venv/bin/python --compile-bytecode -r "$lock" || fail "$offline"
  uv pip install --quiet --python .venv/bin/python --no-deps --reinstall -e . || fail "$offline"
else
  [ -n "$python" ] || fail "Nightdesk needs Python 3.11 or later. Install that, or uv, and run this again."
  .venv/bin/python -m pip --version >/dev/null 2>&1 || "$python" -m venv .venv >/dev/null ||
    fail "$python cannot make a virtual environment. Install uv, or on Debian and Ubuntu the package python3-venv."
  .venv/bin/python -m pip install --quiet --disable-pip-version-check --no-deps -r "$lock" || fail "$offline"
  .venv/bin/python -m pip install --quiet --disable-pip-version-check --no-deps -e . || fail "$offline"
fi
compile
echo "$wanted" >"$stamp"
# The developers' lock file holds all of the other.
echo "$(pwd) $(cat requirements.lock pyproject.toml | cksum)" >.venv/installed-requirements.lock
