"""The HTTP routes through which the terminal and the web page chat."""

import asyncio
import re
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from aiohttp import web
from pydantic import BaseModel, Field

from hub.core.address import Address
from hub.core.clock import Clock
from hub.core.errors import InputError
from hub.core.messages import Click, Inbound, Sender
from hub.core.turns import Role
from hub.engine.http.routing import Call, NotFound, Route
from hub.engine.http.tickets import FileTickets
from hub.engine.inbox.inbox import Inbox
from hub.engine.localchat.channel import ChangeSignal
from hub.engine.localchat.view import ChatReader, ChatUpdate
from hub.settings.loading import LOCAL_CHANNELS, OPERATOR
from hub.store.blobs import Blobs

LONG_POLL = 25
_OVERLAP = 2
"""Seconds that each read repeats of the one before, as a row may commit a little after its time."""
_CHAT = "/chats/{channel}/{chat}"
_SENDER = Sender(OPERATOR, OPERATOR)


class ChatMessageBody(BaseModel):
    """Carries a message that the operator writes in a local chat."""

    text: str
    id: str = Field(default_factory=lambda: uuid.uuid4().hex, pattern=r"^[\w-]{1,64}$")
    """Sending the same id again does nothing."""


class ClickBody(BaseModel):
    """Names the button that the operator pressed."""

    token: str = Field(max_length=64)


@dataclass(frozen=True)
class MessageReceipt:
    """Confirms that a message is stored. The answer to it has this id as its `reply_to`."""

    id: str


@dataclass(frozen=True)
class ClickReceipt:
    """Confirms that a click is stored."""


class LocalChatRoutes:
    """Lets the terminal and the web page write in their chats, read them, and download their files."""

    def __init__(
        self, inbox: Inbox, reader: ChatReader, changes: ChangeSignal, tickets: FileTickets, blobs: Blobs, clock: Clock
    ) -> None:
        self._inbox = inbox
        self._reader = reader
        self._changes = changes
        self._tickets = tickets
        self._blobs = blobs
        self._clock = clock

    def routes(self) -> list[Route[Any]]:
        return [
            Route(
                "POST",
                f"{_CHAT}/messages",
                "Write in a terminal or web chat",
                self._write,
                body=ChatMessageBody,
                response=MessageReceipt,
            ),
            Route(
                "POST",
                f"{_CHAT}/clicks",
                "Press a button in a terminal or web chat",
                self._press,
                body=ClickBody,
                response=ClickReceipt,
            ),
            Route(
                "GET",
                f"{_CHAT}/messages",
                "Read a chat. With the last answer's `cursor`, wait for what is new",
                self._read,
                query=("cursor",),
                response=ChatUpdate,
            ),
            Route(
                "GET",
                "/blobs/{id}",
                "A file that a message names",
                self._download,
                response=web.StreamResponse,
                media_type="application/octet-stream",
                needs=Role.ASKER,
                guard=self._tickets.guard,
            ),
        ]

    async def _write(self, call: Call) -> MessageReceipt:
        address = _address(call)
        message = await call.body(ChatMessageBody)
        key = f"{address.chat}:{message.id}"
        await self._inbox.receive(Inbound(key, address, _SENDER, message.text, private=True, reply_to=message.id))
        self._changes.announce(address)
        return MessageReceipt(message.id)

    async def _press(self, call: Call) -> ClickReceipt:
        address = _address(call)
        press = await call.body(ClickBody)
        await self._inbox.receive(Click(uuid.uuid4().hex, address, _SENDER, press.token))
        return ClickReceipt()

    async def _read(self, call: Call) -> ChatUpdate:
        address = _address(call)
        cursor = re.fullmatch(r"(?P<version>\w*)-(?P<time>[0-9]{1,11})", call.query.get("cursor", "-0"))
        if not cursor:
            raise InputError("The cursor is wrong. Send the one from the last answer, or none.")
        await self._changes.wait_past(cursor["version"], LONG_POLL)
        next_cursor = f"{self._changes.version}-{int(self._clock.now().timestamp()) - _OVERLAP}"
        since = datetime.fromtimestamp(int(cursor["time"]), UTC)
        return await self._reader.read(address, since, next_cursor)

    async def _download(self, call: Call) -> web.StreamResponse:
        path = self._blobs.path(call.path["id"])
        if not await asyncio.to_thread(path.exists):
            raise NotFound("The hub no longer has that file.")
        return web.FileResponse(path, headers={"Content-Disposition": "attachment"})


def _address(call: Call) -> Address:
    channel = call.path["channel"]
    chat = call.path["chat"]
    if channel not in LOCAL_CHANNELS:
        raise NotFound(f"Only these chats are served here: {', '.join(LOCAL_CHANNELS)}.")
    if not re.fullmatch(r"\w[\w.-]{0,63}", chat):
        raise InputError("Name a chat with up to 64 letters, digits, dots, hyphens and underscores.")
    return Address(channel, chat)
