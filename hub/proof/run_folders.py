"""Creates the temporary folders of `nightdesk verify`, and cleans up after a command that was killed.

Each command keeps a folder in the home, which it holds locked while it lives. The folder has a link to the temporary
one, and the records of teardowns that are yet to run.
"""

import asyncio
import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from hub.core.clock import Clock
from hub.proof.teardowns import finish_teardowns, pending_teardowns
from hub.sandbox.launcher import Launcher
from hub.settings.home import Home

_LINK = "scratch"
_PREFIX = "nightdesk-verify-"


@dataclass(frozen=True)
class RunFolders:
    """These are the folders in which one command works and records its teardowns."""

    scratch: Path
    records: Path


@contextmanager
def run_folders(home: Home) -> Iterator[RunFolders]:
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True)))
        records = scratch
        # With `--out`, the command also works where the home cannot be written, as in some CI jobs.
        with suppress(OSError):
            records = _register(home, scratch, stack)
        yield RunFolders(scratch, records)


async def clear_killed_runs(home: Home, launcher: Launcher, clock: Clock) -> list[str]:
    """Cleans up after killed commands. Returns a sentence for each teardown that did not succeed."""
    problems = []
    with ExitStack() as locks:
        for folder in await asyncio.to_thread(_lock_abandoned, home, locks):
            await launcher.sweep()
            problems += await finish_teardowns(folder, launcher, clock)
            await asyncio.to_thread(_remove, folder)
    return problems


def _runs_folder(home: Home) -> Path:
    return home.evidence / "command-runs"


def _register(home: Home, scratch: Path, stack: ExitStack) -> Path:
    home.root.mkdir(mode=0o700, parents=True, exist_ok=True)
    _runs_folder(home).mkdir(parents=True, exist_ok=True)
    # Until the new folder is locked, another command would take it for an abandoned one.
    with _locked(_runs_folder(home)):
        folder = Path(tempfile.mkdtemp(dir=_runs_folder(home)))
        stack.enter_context(_locked(folder))
    (folder / _LINK).symlink_to(scratch)
    stack.callback(_remove_if_torn_down, folder)
    return folder


def _lock_abandoned(home: Home, locks: ExitStack) -> list[Path]:
    """Locks and returns the run folders that no living command holds."""
    found = []
    with suppress(OSError), _locked(_runs_folder(home)):
        for folder in _runs_folder(home).iterdir():
            with suppress(OSError):
                locks.enter_context(_locked(folder, wait=False))
                found.append(folder)
    return found


@contextmanager
def _locked(folder: Path, wait: bool = True) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


def _remove_if_torn_down(folder: Path) -> None:
    """Keeps the folder if a second Ctrl-C cut the teardown short, so that the next command finishes it."""
    if not pending_teardowns(folder):
        _remove(folder)


def _remove(folder: Path) -> None:
    with suppress(OSError):
        scratch = (folder / _LINK).readlink()
        if scratch.name.startswith(_PREFIX):
            shutil.rmtree(scratch, ignore_errors=True)
    shutil.rmtree(folder, ignore_errors=True)
