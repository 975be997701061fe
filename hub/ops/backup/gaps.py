"""Finds the work that is in a checkout and in no save, so that a backup can include it or say that it lacks it."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import suppress

from hub.settings.home import Home

_UNDER_WAY = """
    SELECT DISTINCT checkouts.id FROM turns
    JOIN sessions ON sessions.id = turns.session_id JOIN checkouts ON checkouts.id = sessions.checkout_id
    WHERE turns.status IN ('queued', 'running') AND turns.attempt > 0 AND checkouts.branch IS NOT NULL
"""


def unsaved_checkouts(database: sqlite3.Connection) -> set[str]:
    """Returns the checkouts whose last turn could not be saved. The backup includes their whole folders."""
    columns = {name for _, name, *_ in database.execute("PRAGMA table_info(checkouts)")}
    # The hub of this version may not have started and migrated the database yet.
    if "unsaved_turn" not in columns:
        return set()
    return {checkout for (checkout,) in database.execute("SELECT id FROM checkouts WHERE unsaved_turn IS NOT NULL")}


def describe(home: Home, database: sqlite3.Connection, unsaved: set[str]) -> Iterator[str]:
    """Yields a sentence for each checkout of which the backup lacks something, or holds more than its saves."""
    under_way = {checkout for (checkout,) in database.execute(_UNDER_WAY)}
    with_branches = database.execute("SELECT id, branch FROM checkouts WHERE branch IS NOT NULL AND NOT retired")
    for checkout, branch in with_branches:
        folder = home.checkouts / checkout
        if checkout in unsaved:
            held = "holds its whole checkout" if folder.is_dir() else "lacks it, as its checkout is on a worker"
            yield f"The last turn on {branch} is not yet saved. This backup {held}."
            continue
        lacking = _only_in_checkout(home, checkout)
        if checkout in under_way:
            lacking.append("the edits of the turn that is under way")
        if lacking:
            yield f"Of the work on {branch}, this backup lacks {'; '.join(lacking[:5])}. That is only in {folder}."


def _only_in_checkout(home: Home, checkout: str) -> list[str]:
    """Names what the checkout's saves leave out, according to its record, and any stash."""
    folder = home.checkouts / checkout
    lacking: list[str] = []
    with suppress(OSError, ValueError):
        record = json.loads(folder.with_suffix(".json").read_bytes())
        lacking += record.get("left_out", []) + record.get("unsaved", [])
    if (folder / ".git/logs/refs/stash").exists():
        lacking.append("a stash")
    return lacking
