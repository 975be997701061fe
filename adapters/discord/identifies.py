"""Rations new gateway sessions. Discord resets the token of a bot that identifies 1,000 times in a day."""

import math

import discord

from adapters.discord.guide import MISSING_INTENT
from hub.api import ChannelError, ChannelHost

CURSOR = "identifies"
BURST = 100
REFILL_SECONDS = 120
SPACING_SECONDS = 5
INTENT_RETRY_SECONDS = 300


class Identifies:
    def __init__(self, host: ChannelHost) -> None:
        self._host = host
        self._last = -math.inf
        self._intent_refused = -math.inf

    async def spend(self) -> None:
        """Takes one from a bucket that is stored, so that a crash loop cannot refill it."""
        now = self._host.clock.now().timestamp()
        then, owed = map(float, (await self._host.cursors()).get(CURSOR, "0 0").split())
        # A clock that was set back neither refills the bucket nor empties it.
        owed = max(0, owed - max(0, now - then))
        wait = owed - (BURST - 1) * REFILL_SECONDS
        await self._host.save_cursor(CURSOR, f"{now} {owed if wait > 0 else owed + REFILL_SECONDS}")
        if wait > 0:
            raise ChannelError(
                f"The bot has connected to Discord so often that its token is at risk, so it waits {wait:.0f} s. "
                "Look in the log for what keeps restarting it."
            )
        self._last = self._host.clock.monotonic()

    async def spend_again(self) -> None:
        """For a session that replaces one which could not be resumed."""
        if (wait := self._last + SPACING_SECONDS - self._host.clock.monotonic()) > 0:
            await self._host.clock.sleep(wait)
        await self.spend()

    def intent_refused(self) -> ChannelError:
        self._intent_refused = self._host.clock.monotonic()
        return ChannelError(MISSING_INTENT)

    def check_intent(self, flags: discord.ApplicationFlags) -> None:
        """After a refusal, the application's flags show for free whether the intent has been turned on."""
        granted = flags.gateway_message_content or flags.gateway_message_content_limited
        if not granted and self._host.clock.monotonic() < self._intent_refused + INTENT_RETRY_SECONDS:
            raise ChannelError(MISSING_INTENT)
