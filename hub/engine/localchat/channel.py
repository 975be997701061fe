"""The terminal's and the web page's channel. Its clients read the outbox itself, so a send only wakes them."""

import asyncio
import secrets
from collections.abc import Collection, Sequence
from datetime import datetime

from hub.core.address import Address
from hub.core.channel import Action, Capabilities, ChannelHost, Pace, Post
from hub.core.clock import Clock
from hub.core.document import Document
from hub.settings.loading import LOCAL_CHANNELS

_UNLIMITED = 2**40


class ChangeSignal:
    """Lets long-polling clients wait for anything new. Its `version` is replaced at each change."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.version = secrets.token_hex(4)
        self._changed = asyncio.Event()

    def announce(self, address: Address) -> None:
        if address.channel in LOCAL_CHANNELS:
            self.renew()

    def renew(self) -> None:
        self._changed.set()
        self.version = secrets.token_hex(4)
        self._changed = asyncio.Event()

    async def wait_past(self, version: str, seconds: float) -> None:
        if version == self.version:
            await self._clock.wait(self._changed, seconds)


class LocalChannel:
    """Implements `Channel` for the terminal and the web page. It sends nothing, and only wakes their clients."""

    capabilities = Capabilities(max_length=_UNLIMITED, max_file_bytes=_UNLIMITED, finds_posts=True)

    def __init__(self, changes: ChangeSignal, host: ChannelHost) -> None:
        self._changes = changes
        self._host = host

    async def run(self) -> None:
        self._host.connected()
        await asyncio.Event().wait()

    def measure(self, document: Document) -> int:
        return sum(len(block.text) for block in document)

    def paces(self, address: Address, action: Action) -> Sequence[Pace]:
        return ()

    async def send(self, post: Post) -> str:
        self._changes.announce(post.address)
        return post.key

    async def edit(self, post: Post, message_id: str) -> None:
        self._changes.announce(post.address)

    async def delete(self, address: Address, message_id: str) -> None:
        self._changes.announce(address)

    async def find(self, post: Post, since: datetime, known: Collection[str]) -> str | None:
        return None
