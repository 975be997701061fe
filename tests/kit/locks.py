"""Another program's hold on a SQLite file."""

import asyncio
import sqlite3
from contextlib import closing, contextmanager


async def locked(file, exclusive=False):
    """`with await locked(file)` holds the write lock, and commits at the end. `exclusive` keeps readers out too."""
    other = sqlite3.connect(file, isolation_level=None, check_same_thread=False, timeout=60)
    if exclusive:
        other.execute("PRAGMA locking_mode=EXCLUSIVE")
    # In a thread, so that a hub in this process can end its own transaction.
    await asyncio.to_thread(other.execute, "BEGIN EXCLUSIVE")
    return _committed_at_the_end(other)


@contextmanager
def _committed_at_the_end(other):
    with closing(other):
        yield other
        other.execute("COMMIT")
