"""The getUpdates loop. Telegram forgets an update once a later call names a higher offset."""

import asyncio
import logging
from collections import defaultdict
from contextlib import suppress

from adapters.telegram.client import Client, Json, Misconfigured
from adapters.telegram.inbound import UpdateReader
from hub.api import ChannelError, ChannelHost, Click, Inbound, RateLimited

log = logging.getLogger(__name__)

POLL_SECONDS = 20
SILENCE_SECONDS = POLL_SECONDS + 10
_TRIES = 4
_UPDATE_KINDS = ["message", "callback_query"]


class Poller:
    """One connection's worth of polling."""

    def __init__(self, client: Client, host: ChannelHost, reader: UpdateReader) -> None:
        self._client = client
        self._host = host
        self._reader = reader
        self._answers: set[asyncio.Task[None]] = set()

    async def run(self) -> None:
        # A poll that does not wait shows whether polling is possible at all.
        updates = await self._poll(offset=None, seconds=0)
        self._host.connected()
        try:
            while True:
                await self._store(updates)
                # An offset is dropped once it has been heard: after a quiet week, ids start again anywhere.
                ids = (update["update_id"] + 1 for update in updates if isinstance(update.get("update_id"), int))
                updates = await self._poll(max(ids, default=None), POLL_SECONDS)
        finally:
            for answer in self._answers:
                answer.cancel()

    async def _poll(self, offset: int | None, seconds: int) -> list[Json]:
        """Rides out a dropped or silent poll, since ending the run would also cut the sends under way."""
        arguments = {"offset": offset, "timeout": seconds, "allowed_updates": _UPDATE_KINDS}
        failures = 0
        while True:
            try:
                updates = await self._client.call("getUpdates", arguments, SILENCE_SECONDS)
                return [update for update in updates if isinstance(update, dict)]
            except RateLimited as limited:
                await self._host.clock.sleep(limited.seconds)
            except ChannelError as error:
                if isinstance(error, Misconfigured) or failures + 1 == _TRIES:
                    raise
                await self._host.clock.sleep(failures)
                failures += 1

    async def _store(self, updates: list[Json]) -> None:
        """Chats are stored side by side, and each chat's events in their order."""
        chats: defaultdict[str, list[tuple[Inbound | Click, Json]]] = defaultdict(list)
        for update in updates:
            try:
                if event := self._reader.read(update):
                    chats[event.address.chat].append((event, update))
            except (AttributeError, KeyError, TypeError) as error:
                log.warning("Skipped Telegram update %s, which cannot be read: %r", update.get("update_id"), error)
        for failure in await asyncio.gather(*map(self._store_chat, chats.values()), return_exceptions=True):
            if failure:
                raise failure

    async def _store_chat(self, events: list[tuple[Inbound | Click, Json]]) -> None:
        for event, update in events:
            await self._host.receive(event)
            if isinstance(event, Click):
                answer = asyncio.create_task(self._answer(update["callback_query"]["id"], event))
                self._answers.add(answer)
                answer.add_done_callback(self._answers.discard)

    async def _answer(self, query_id: str, click: Click) -> None:
        """Stops the button's spinner. Telegram refuses a late answer, and the press counts all the same."""
        text = None if self._host.admits(click.sender.id) else "You are not on this hub's allow list."
        with suppress(ChannelError):
            await self._client.call("answerCallbackQuery", {"callback_query_id": query_id, "text": text})
