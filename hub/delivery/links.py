"""A configured channel, whether or not it is connected."""

import asyncio

from hub.core.channel import Channel
from hub.core.clock import Clock
from hub.delivery.pacing import Pacer
from hub.settings.channels import ChannelSettings


class Link:
    def __init__(self, name: str, settings: ChannelSettings, clock: Clock) -> None:
        self.name, self.settings = name, settings
        self.pacer = Pacer(clock, settings.speed)
        self.problem = "It has not connected yet."
        self._channel: Channel | None = None
        self._up = asyncio.Event()

    @property
    def is_up(self) -> bool:
        return self._up.is_set()

    async def channel(self) -> Channel:
        """Waits until it is connected."""
        while self._channel is None:
            await self._up.wait()
        return self._channel

    def went_up(self, channel: Channel) -> None:
        self._channel, self.problem = channel, ""
        self._up.set()

    def went_down(self, problem: str) -> None:
        self._channel, self.problem = None, problem
        self._up.clear()
