"""A third party's adapter, which knows only `hub.api`. Its platform has no edits, no buttons and no history."""

import asyncio
from collections import deque
from pathlib import Path

from hub.api import Adapter, Address, Capabilities, ChannelSettings, Inbound, Sender

DESK = Address("pager", "desk")


class PagerSettings(ChannelSettings):
    signal: str
    """A file. The pager connects only while it exists."""


class Pager:
    def __init__(self, settings, host):
        self.capabilities = Capabilities(200, 100, finds_posts=False, edits=False, buttons=False)
        self.posts = []
        self.errors = deque()
        """Each is raised by one coming send."""
        self._host, self._signal = host, settings.signal

    @property
    def texts(self):
        return ["\n".join(block.text for block in post.document) for post in self.posts]

    async def say(self, text):
        await self._host.receive(Inbound(text, DESK, Sender("ada"), text, private=True))

    async def run(self):
        if not await asyncio.to_thread(Path(self._signal).exists):
            raise ConnectionRefusedError("No signal")
        self._host.connected()
        await asyncio.Event().wait()

    def measure(self, document):
        return sum(len(block.text) + 1 for block in document)

    def paces(self, address, action):
        return ()

    async def send(self, post):
        if self.errors:
            raise self.errors.popleft()
        self.posts.append(post)
        return str(len(self.posts))


ADAPTER = Adapter(PagerSettings, Pager)
