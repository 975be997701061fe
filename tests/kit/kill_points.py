"""Runs a `nightdesk` command, and ends it with SIGKILL just before a chosen change to the disk."""

import asyncio
import itertools
import multiprocessing
import os
import signal
import sys

_CHANGES = {"os.mkdir", "os.rename", "os.remove", "os.rmdir", "os.symlink", "sqlite3.connect", "subprocess.Popen"}
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    [__name__, "hub.cli.main", "hub.ops.backup.taking", "hub.ops.backup.restoring", "hub.store.models"]
)


async def killed_at(point, home, *arguments):
    """Says whether the command was killed. It succeeds if it makes fewer changes than `point`."""
    process = _PROCESSES.Process(target=_run, args=(point, str(home.root), [*map(str, arguments)]))
    process.start()
    await asyncio.to_thread(process.join)
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0


def _run(point, home, arguments):
    from hub.cli.main import main

    changes = itertools.count(1)

    def count(event, details):
        if event in _CHANGES and next(changes) == point:
            os.kill(os.getpid(), signal.SIGKILL)

    os.environ["NIGHTDESK_HOME"] = home
    sys.argv = ["nightdesk", *arguments]
    sys.dont_write_bytecode = True
    sys.addaudithook(count)
    main()
