"""Limits new gateway sessions. Discord resets the token of a bot that starts 1,000 sessions in a day."""

import math

import discord

from adapters.discord.guide import MISSING_INTENT
from hub.api import ChannelError, ChannelHost

CURSOR = "identifies"
BURST = 100
REFILL_SECONDS = 120
SPACING_SECONDS = 5
INTENT_RETRY_SECONDS = 300


class SessionLimit:
    """Decides whether the bot may start another gateway session, which Discord calls identifying."""

    def __init__(self, host: ChannelHost) -> None:
        self._host = host
        self._last_acquired = -math.inf
        self._intent_refused_at = -math.inf

    async def acquire(self) -> None:
        """Takes one session from a token bucket, or raises. The bucket is stored, so a crash loop cannot refill it."""
        now = self._host.clock.now().timestamp()
        cursors = await self._host.cursors()
        saved_at, seconds_to_refill = map(float, cursors.get(CURSOR, "0 0").split())
        # A clock that was set back neither refills the bucket nor empties it.
        seconds_to_refill = max(0, seconds_to_refill - max(0, now - saved_at))
        wait = seconds_to_refill - (BURST - 1) * REFILL_SECONDS
        if wait <= 0:
            seconds_to_refill += REFILL_SECONDS
        await self._host.save_cursor(CURSOR, f"{now} {seconds_to_refill}")
        if wait > 0:
            raise ChannelError(
                f"The bot has connected to Discord so often that its token is at risk, so it waits {wait:.0f} s. "
                "Look in the log for what keeps restarting it."
            )
        self._last_acquired = self._host.clock.monotonic()

    async def acquire_for_reconnect(self) -> None:
        """Acquires a session in place of one that could not be resumed, after the pause that Discord requires."""
        wait = self._last_acquired + SPACING_SECONDS - self._host.clock.monotonic()
        if wait > 0:
            await self._host.clock.sleep(wait)
        await self.acquire()

    def intent_refused(self) -> ChannelError:
        """Notes that Discord refused the message content intent, and returns the error to raise."""
        self._intent_refused_at = self._host.clock.monotonic()
        return ChannelError(MISSING_INTENT)

    def check_intent(self, flags: discord.ApplicationFlags) -> None:
        """Raises if the intent was refused recently and is still off.

        The flags show that without using up a session.
        """
        granted = flags.gateway_message_content or flags.gateway_message_content_limited
        if not granted and self._host.clock.monotonic() < self._intent_refused_at + INTENT_RETRY_SECONDS:
            raise ChannelError(MISSING_INTENT)
