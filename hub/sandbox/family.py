"""Finding and killing all that a child started, even what left its session or lost its parent.

Run as a script, with a mark and session ids, it clears up after a hub that was killed. It imports nothing of the hub.
"""

import os
import signal
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field

import psutil

MARK = "NIGHTDESK_CHILD"
"""A variable that every child gets and its descendants inherit."""

_KILL_ROUNDS = 200
_PAUSE = 0.01
_TOO_SOON_FOR_REUSE = 1.0
_TIME_TO_UNLOCK = 0.2
"""Seconds between TERM and KILL. Git removes its lock files on TERM, and leaves them on KILL."""


@dataclass(frozen=True)
class ProcessSnapshot:
    """Lists the processes from before a child started. Skipping them makes the search after a short command cheap."""

    pids: frozenset[int] = field(default_factory=lambda: frozenset(psutil.pids()))
    taken: float = field(default_factory=time.monotonic)

    def unrelated_pids(self) -> frozenset[int]:
        """Returns the pids that cannot be the child's. After a moment there are none, as a pid may have been reused."""
        return self.pids if time.monotonic() - self.taken < _TOO_SOON_FOR_REUSE else frozenset()


@dataclass
class ProcessFamily:
    """Finds and signals a child and all that it started. Its methods block."""

    is_marked: Callable[[str], bool]
    sessions: Collection[int] = ()
    before: ProcessSnapshot = field(default_factory=lambda: ProcessSnapshot(frozenset()))
    _known: set[psutil.Process] = field(default_factory=set)

    def members(self) -> set[psutil.Process]:
        """Returns the living processes that carry the mark, and those that share a session with one or descend from
        one.
        """
        relatives: dict[int, list[psutil.Process]] = defaultdict(list)
        sessions: dict[int, int] = {}
        found = []
        own_session = os.getsid(0)
        for pid in set(psutil.pids()) - self.before.unrelated_pids():
            with suppress(psutil.Error, OSError):
                session = os.getsid(pid)
                if session in (0, own_session):
                    continue
                process = psutil.Process(pid)
                with process.oneshot():
                    if process.status() == psutil.STATUS_ZOMBIE:
                        continue
                    sessions[pid] = session
                    relatives[session].append(process)
                    relatives[process.ppid()].append(process)
                if session in self.sessions or process in self._known or self._carries_mark(process):
                    found.append(process)
        members: set[psutil.Process] = set()
        while found:
            process = found.pop()
            members.add(process)
            found += relatives.pop(process.pid, []) + relatives.pop(sessions[process.pid], [])
        self._known |= members
        return members

    def send(self, number: signal.Signals, spare: Collection[int] = ()) -> int:
        """Signals all members except `spare`, and returns how many it reached. psutil checks for reused pids."""
        reached = 0
        for process in self.members():
            if process.pid not in spare:
                with suppress(psutil.Error):
                    process.send_signal(number)
                    reached += 1
        return reached

    def kill(self) -> None:
        """Kills all members. It repeats until none is left, as one may fork in between."""
        for _ in range(_KILL_ROUNDS):
            if not self.send(signal.SIGKILL):
                return
            time.sleep(_PAUSE)

    def _carries_mark(self, process: psutil.Process) -> bool:
        mark = process.environ().get(MARK)
        return mark is not None and self.is_marked(mark)


if __name__ == "__main__":
    orphans = ProcessFamily(lambda mark: mark.startswith(sys.argv[1]), [int(session) for session in sys.argv[2:]])
    if orphans.send(signal.SIGTERM):
        time.sleep(_TIME_TO_UNLOCK)
        orphans.kill()
