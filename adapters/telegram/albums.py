"""Gathers albums. Each item is an update of its own, and nothing marks the last."""

from collections import defaultdict
from dataclasses import dataclass, replace

from adapters.telegram.client import Json
from hub.api import Clock, Inbound

MAX_ITEMS = 10
SETTLE_SECONDS = 1.5
"""An album that has not grown for this long is taken to be whole."""


@dataclass(frozen=True, slots=True)
class Parcel:
    """The updates that make one event: an album's, or a single one."""

    chat: object
    album: object
    updates: list[Json]

    @property
    def first(self) -> int:
        return int(self.updates[0]["update_id"])

    @property
    def last(self) -> int:
        return int(self.updates[-1]["update_id"])


class Albums:
    """Telegram itself keeps what is held back, since it gives an unconfirmed update again at every poll."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._since: dict[tuple[int, int], float] = {}

    def sort_out(self, updates: list[Json], stored: set[int]) -> tuple[list[Parcel], list[Parcel]]:
        """What is ready, and what is held back: an album that may still grow, and all that follows it in its chat."""
        now = self._clock.monotonic()
        parcels = _parcels(updates, stored)
        self._since = {(p.first, p.last): self._since.get((p.first, p.last), now) for p in parcels}
        ready: list[Parcel] = []
        held: list[Parcel] = []
        for parcel in parcels:
            is_fresh = now < self._since[parcel.first, parcel.last] + SETTLE_SECONDS
            may_grow = parcel.album and is_fresh and len(parcel.updates) < MAX_ITEMS
            (held if may_grow or any(other.chat == parcel.chat for other in held) else ready).append(parcel)
        return ready, held


def next_offset(ready: list[Parcel], held: list[Parcel]) -> int | None:
    """Confirms nothing that is held, and no part of an album: after a restart the rest would look like a new one."""
    if not held:
        return max((parcel.last + 1 for parcel in ready), default=None)
    offset = held[0].first
    for parcel in reversed(ready):
        if parcel.first < offset <= parcel.last:
            offset = parcel.first
    return offset


def joined(items: list[Inbound]) -> Inbound:
    """The item with the caption stands for the album, so that an edit of the caption finds it."""
    captioned = [item for item in items if item.text]
    return replace(
        (captioned or items)[0],
        text="\n\n".join(dict.fromkeys(item.text for item in captioned)),
        attachments=tuple(file for item in items for file in item.attachments),
    )


def _parcels(updates: list[Json], stored: set[int]) -> list[Parcel]:
    """An item that comes after its album was stored begins a new parcel."""
    groups: defaultdict[tuple[object, object, object], list[Json]] = defaultdict(list)
    for update in updates:
        message = _table(update.get("message"))
        about = message or _table(update.get("edited_message"))
        album = message.get("media_group_id")
        part = update["update_id"] in stored if album else update["update_id"]
        groups[_table(about.get("chat")).get("id"), album, part].append(update)
    return [Parcel(chat, album, group) for (chat, album, _), group in groups.items()]


def _table(value: object) -> Json:
    return value if isinstance(value, dict) else {}
