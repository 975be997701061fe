"""Sees to it that no child outlives the hub, even when the hub is killed."""

import asyncio
import hashlib
import itertools
import os
import secrets
import subprocess
import sys
from contextlib import suppress

import psutil

from hub.sandbox import family
from hub.settings.home import Home

# Each line lists the children's sessions. The pipe closes without a "done" only if the hub has died.
_SCRIPT = 'while read -r line; do [ "$line" = done ] && exit; sessions=$line; done; exec "$@" $sessions'


class OrphanWatcher:
    """Runs a small shell that kills the hub's children if the hub dies. It runs only while there are children."""

    def __init__(self, home: Home) -> None:
        self._home = hashlib.sha256(os.fsencode(home.root)).hexdigest()[:12]
        self._prefix = f"{self._home}.{os.getpid()}.{secrets.token_hex(4)}."
        self._numbers = itertools.count()
        self._sessions: dict[str, int | None] = {}
        self._shell: subprocess.Popen[bytes] | None = None

    def expect(self) -> str:
        """Returns the mark for a child that is about to start."""
        if self._shell is None or self._shell.poll() is not None:
            self._shell = subprocess.Popen(
                ["/bin/sh", "-c", _SCRIPT, "nightdesk-watcher", sys.executable, "-P", family.__file__, self._prefix],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                cwd="/",
                env={name: os.environ[name] for name in ("HOME", "PYTHONPATH") if name in os.environ},
                start_new_session=True,
            )
        mark = f"{self._prefix}{next(self._numbers)}"
        self._sessions[mark] = None
        return mark

    def watch(self, mark: str, session: int) -> None:
        self._sessions[mark] = session
        self._report()

    async def forget(self, mark: str) -> None:
        del self._sessions[mark]
        self._report()
        if not self._sessions and (shell := self._shell):
            self._shell = None
            await asyncio.to_thread(shell.communicate, b"done\n")

    async def sweep(self) -> None:
        """Kills what an earlier hub on this home left, in case its watcher was killed with it."""
        await asyncio.to_thread(family.ProcessFamily(self._is_abandoned).kill)

    def _report(self) -> None:
        """Tells the shell the session ids of the children that are running."""
        if self._shell and self._shell.stdin:
            sessions = " ".join(str(session) for session in self._sessions.values() if session)
            with suppress(BrokenPipeError):
                self._shell.stdin.write(f"{sessions}\n".encode())

    def _is_abandoned(self, mark: str) -> bool:
        """Returns whether the mark is from a hub on this home that is no longer running."""
        home, _, rest = mark.partition(".")
        owner = rest.partition(".")[0]
        if home != self._home or not owner.isdecimal():
            return False
        try:
            return psutil.Process(int(owner)).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True
