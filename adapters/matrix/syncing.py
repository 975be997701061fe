"""The sync loop. The homeserver keeps everything, so nothing is lost while the token moves last."""

import logging
from dataclasses import replace
from functools import partial
from http import HTTPStatus

from adapters.matrix.client import MatrixClient, MatrixRefusal
from adapters.matrix.events import ENCRYPTED, MEMBER, MESSAGE, REACTION, REDACTION, MatrixEvent, readable
from adapters.matrix.inbound import MatrixReader
from adapters.matrix.rooms import Rooms
from adapters.toolkit.rest import Json
from hub.api import ChannelError, ChannelHost, Revision, retry

log = logging.getLogger(__name__)

POLL_SECONDS = 30
_TRIES = 4
_MOST_SINCE_INVITATION = 1000
_WANTED = {"types": [MESSAGE, REACTION, REDACTION, ENCRYPTED, MEMBER]}
_NOTHING = {"not_types": ["*"]}
_FILTER = {
    "presence": _NOTHING,
    "account_data": _NOTHING,
    "room": {"timeline": _WANTED | {"limit": 50}, "state": _NOTHING, "ephemeral": _NOTHING, "account_data": _NOTHING},
}


class Syncer:
    def __init__(self, client: MatrixClient, host: ChannelHost, rooms: Rooms, reader: MatrixReader) -> None:
        self._client = client
        self._host = host
        self._rooms = rooms
        self._reader = reader
        self._cursor = f"since:{client.user}"

    async def run(self) -> None:
        """Rides out a passing failure, since ending the run would also cut the sends under way."""
        since = (await self._host.cursors()).get(self._cursor) or await self._step(None)
        self._host.connected()
        while True:
            since = await retry(
                partial(self._step, since),
                self._host.clock.sleep,
                on=ChannelError,
                tries=_TRIES,
                pause=lambda failures: failures - 1,
                count_rate_limits=False,
            )

    async def _step(self, since: str | None) -> str:
        """With no token, it only marks the present: what was said before the hub first came is not for it."""
        try:
            batch = await self._client.sync(since, _FILTER, POLL_SECONDS if since else 0)
        except MatrixRefusal as refused:
            if not since or refused.status != HTTPStatus.BAD_REQUEST:
                raise
            log.warning("%s: reading starts again from now, and may have missed messages. %s", self._host.name, refused)
            return await self._step(None)
        rooms = batch.get("rooms", {})
        reached = str(batch["next_batch"])
        for room, joined in rooms.get("join", {}).items():
            if since:
                await self._store(room, await self._news(room, joined.get("timeline", {}), since, reached))
        for room, invited in rooms.get("invite", {}).items():
            await self._rooms.answer_invitation(room, invited)
        if not since or any(rooms.values()):
            await self._host.save_cursor(self._cursor, reached)
        return reached

    async def _news(self, room: str, timeline: Json, since: str, reached: str) -> list[MatrixEvent]:
        events = list(readable(timeline.get("events", ())))
        if timeline.get("limited") and not self._arrival(events):
            gap = [event async for event in self._client.history(room, _WANTED, timeline.get("prev_batch"), since)]
            events = [*reversed(gap), *events]
        if arrival := self._arrival(events):
            return await self._since_invitation(room, reached) or events[events.index(arrival) :]
        return events

    def _arrival(self, events: list[MatrixEvent]) -> MatrixEvent | None:
        return next((event for event in events if event.makes(self._client.user, "join")), None)

    async def _since_invitation(self, room: str, reached: str) -> list[MatrixEvent]:
        """A new room comes with its past. People write as soon as they have invited the bot, so that much counts."""
        events: list[MatrixEvent] = []
        async for event in self._client.history(room, _WANTED, reached):
            if event.makes(self._client.user, "invite"):
                return events[::-1]
            events.append(event)
            if len(events) == _MOST_SINCE_INVITATION or event.makes(self._client.user, "leave"):
                break
        return []

    async def _store(self, room_id: str, events: list[MatrixEvent]) -> None:
        spoken = [each for each in events if each.sender != self._client.user and each.type != MEMBER]
        if not spoken:
            return
        room_now = await self._rooms.describe(room_id)
        in_company = _said_in_company(events, self._client.user) if room_now.direct else set()
        for event in spoken:
            room = replace(room_now, direct=False) if event.event_id in in_company else room_now
            if event.type == ENCRYPTED:
                await self._rooms.explain_encryption(room_id, event)
            elif isinstance(read := await self._reader.read(room, event), Revision):
                await self._host.revise(read)
            elif read:
                await self._host.receive(read)


def _said_in_company(events: list[MatrixEvent], bot: str) -> set[str]:
    """The ids of those that were sent while a third person, who has since gone, was in the room."""
    gone: set[str] = set()
    ids: set[str] = set()
    for event in reversed(events):
        if event.type == MEMBER and event.state_key and event.state_key != bot:
            if event.earlier_membership == "join" and event.content.membership != "join":
                gone.add(event.state_key)
            elif event.makes(event.state_key, "join"):
                gone.discard(event.state_key)
        elif gone:
            ids.add(event.event_id)
    return ids
