"""Reads and checks a home's audit log, with or without a running hub."""

import json
from collections import deque
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any

from hub.core.errors import InputError
from hub.engine.policy.audit import ChainHead, read_head
from hub.settings.home import Home
from hub.settings.loading import load_part
from hub.settings.schema import StoreSettings
from hub.store.database import open_store
from hub.store.location import locate_database
from hub.store.models import AuditRow

_PAGE = 1000


async def entries(home: Home, count: int | None) -> list[dict[str, Any]]:
    """Returns the last `count` entries, or with None all of them."""
    last: deque[AuditRow] = deque(maxlen=count)
    async with _database(home):
        async for row in _rows():
            last.append(row)
    return [*map(entry_json, last)]


def entry_json(row: AuditRow) -> dict[str, Any]:
    return {"number": row.number, "event": row.event} | _parsed(row.entry)


async def verify(home: Home) -> tuple[int, str | None]:
    """Checks the hash chain. Returns the number of sound rows, and the first fault if there is one."""
    anchor = read_head(home.audit_head)
    head = ChainHead()
    async with _database(home):
        async for row in _rows():
            expected = head.next(row.event, row.entry)
            if row.number != expected.number:
                return head.number, f"Row {expected.number} was removed."
            if row.digest != expected.digest or (row.number == anchor.number and expected != anchor):
                return head.number, f"Row {row.number} was altered."
            head = expected
    if head.number < anchor.number:
        return head.number, f"Row {head.number + 1} was removed, and any after it."
    # A crash may come between the first row and the first anchor.
    if head.number > 1 and not anchor.number:
        return head.number, f"{home.audit_head} is missing, so rows may have been removed from the end."
    return head.number, None


def _database(home: Home) -> AbstractAsyncContextManager[None]:
    settings = load_part(home, "store", StoreSettings)
    if isinstance(path := locate_database(home, settings), Path) and not path.exists():
        raise InputError(f"There is no database at {path}, so no audit log. Check NIGHTDESK_HOME.")
    return open_store(home, settings, migrate=False)


async def _rows() -> AsyncIterator[AuditRow]:
    after = 0
    while page := await AuditRow.filter(number__gt=after).order_by("number").limit(_PAGE):
        for row in page:
            yield row
        after = page[-1].number


def _parsed(entry: str) -> dict[str, Any]:
    try:
        return dict(json.loads(entry))
    except (ValueError, TypeError):
        return {"damaged": entry}
