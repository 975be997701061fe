"""People's display names. Slack's events carry only an id, and no event waits for a look-up."""

import asyncio
import logging
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from slack_sdk.web.async_client import AsyncWebClient

from adapters.slack.errors import translate_errors
from adapters.slack.inbound import profile_name
from adapters.toolkit.tasks import cancel_all
from hub.api import ChannelError, Clock, Inbound, Sender

KEEP_SECONDS = 6 * 3600
RETRY_SECONDS = 300
PREFETCH_SECONDS = 2
MAX_LOOK_UPS = 50
"""How many look-ups may run at once. Slack allows about 100 a minute."""

log = logging.getLogger(__name__)


class DisplayNames:
    """Caches people's display names, and looks up missing ones in the background."""

    def __init__(self, client: AsyncWebClient, clock: Clock) -> None:
        self._client = client
        self._clock = clock
        self._names: dict[str, str] = {}
        self._expires_at: dict[str, float] = {}
        self._look_ups: dict[str, asyncio.Task[None]] = {}

    def with_name(self, sender: Sender) -> Sender:
        """Returns the sender with the best name known now. A missing or old name is looked up for the next time."""
        if not sender.is_bot:
            self._refresh(sender.id)
        return replace(sender, name=self._names.get(sender.id) or sender.name)

    def with_sender_name(self, message: Inbound) -> Inbound:
        return replace(message, sender=self.with_name(message.sender))

    async def prefetch(self, users: Iterable[str]) -> None:
        """Looks up the users' names, and waits briefly for the answers."""
        started = [self._refresh(user) for user in set(users)]
        look_ups = [task for task in started if task]
        if look_ups:
            with suppress(TimeoutError):
                async with self._clock.timeout(PREFETCH_SECONDS):
                    await asyncio.wait(look_ups)

    async def close(self) -> None:
        look_ups = self._look_ups.values()
        self._look_ups = {}
        await cancel_all(look_ups)

    def _refresh(self, user: str) -> asyncio.Task[None] | None:
        is_due = user not in self._expires_at or self._expires_at[user] < self._clock.monotonic()
        if is_due and user not in self._look_ups and len(self._look_ups) < MAX_LOOK_UPS:
            task = asyncio.create_task(self._look_up(user))
            self._look_ups[user] = task
            task.add_done_callback(lambda _: self._look_ups.pop(user, None))
        return self._look_ups.get(user)

    async def _look_up(self, user: str) -> None:
        try:
            with translate_errors():
                found = (await self._client.users_info(user=user)).get("user") or {}
        except ChannelError as error:
            log.info("The name of %s is not known. %s", user, error)
            self._expires_at[user] = self._clock.monotonic() + RETRY_SECONDS
        else:
            self._names[user] = profile_name(found.get("profile")) or profile_name(found) or found.get("name", "")
            self._expires_at[user] = self._clock.monotonic() + KEEP_SECONDS
