"""Runs a command that can connect only to the given ports, and write only in the given folders and in caches.

Usage: `python -m hub.proof.comparison.sealed PORTS COMMAND SCRATCH TREE`.
The gate starts an app this way before it lets a control call it, so that the app can send no mail, charge no card and
change no shared database.
"""

import errno
import os
import shlex
import socket
import sys
from collections.abc import Collection
from pathlib import Path

from hub.proof.checks import Proof

_FIRST_VERSION_WITH_PORTS = 4


def can_seal() -> bool:
    if sys.platform != "linux":
        return False
    import landlockpy

    return bool(landlockpy.abi_version() >= _FIRST_VERSION_WITH_PORTS)


def sealed_proof(proof: Proof, ports: Collection[int], scratch: Path, tree: Path) -> Proof:
    """Returns the proof with its app and its services started through this module."""

    def sealed(command: str | None) -> str | None:
        words = (sys.executable, "-I", "-m", __name__, ",".join(map(str, ports)))
        return command and f"exec {shlex.join((*words, command, str(scratch), str(tree)))}"

    services = tuple(each.model_copy(update={"start": sealed(each.start)}) for each in proof.services)
    app = proof.app.model_copy(update={"start": sealed(proof.app.start)})
    return proof.model_copy(update={"app": app, "services": services})


def _caches() -> list[str]:
    """Returns the folders without which `uv run`, `go run` and `npx` do not start."""
    named = [os.environ.get(name, "") for name in ("XDG_CACHE_HOME", "UV_CACHE_DIR", "GOCACHE", "npm_config_cache")]
    usual = [str(Path.home() / name) for name in (".cache", ".npm")]
    return [folder for folder in (*named, *usual) if folder and Path(folder).is_dir()]


def _seal(ports: list[int], folders: list[str]) -> None:
    from landlockpy import AccessFS, AccessNet, Ruleset, Scope
    from seccompy import Action, ArgCmp, CmpOp, Filter

    changes = AccessFS.WRITE_FILE | AccessFS.TRUNCATE | AccessFS.REMOVE_FILE | AccessFS.REMOVE_DIR | AccessFS.REFER
    changes |= AccessFS.MAKE_REG | AccessFS.MAKE_DIR | AccessFS.MAKE_SYM
    with Ruleset(handled_fs=changes, handled_net=AccessNet.CONNECT_TCP, scoped=Scope.NONE, best_effort=False) as rules:
        for port in ports:
            rules.allow_port(port, AccessNet.CONNECT_TCP)
        for folder in folders:
            rules.allow_path(folder, changes)
        rules.restrict()
    # Landlock judges TCP alone. The machine's own database usually has a Unix socket too.
    calls = Filter(default=Action.ALLOW)
    calls.errno("socket", errno.EACCES, args=[ArgCmp(0, CmpOp.EQ, socket.AF_UNIX)])
    calls.errno("socket", errno.EACCES, args=[ArgCmp(1, CmpOp.MASKED_EQ, socket.SOCK_DGRAM, 0xF)])
    calls.load()


if __name__ == "__main__":
    _seal([int(port) for port in sys.argv[1].split(",")], [*sys.argv[3:], "/dev", *_caches()])
    os.environ["TMPDIR"] = sys.argv[3]
    os.execv("/bin/sh", ["/bin/sh", "-c", sys.argv[2]])
