"""The HTTP routes through which the terminal and the web page chat."""

import asyncio
import re
import uuid
from datetime import UTC, datetime

from aiohttp import web
from pydantic import BaseModel, Field

from hub.core.address import Address
from hub.core.clock import Clock
from hub.core.errors import InputError
from hub.core.messages import Click, Inbound, Sender
from hub.core.redaction import Redactor
from hub.engine.http.routing import Api, Call, NotFound
from hub.engine.inbox.inbox import Inbox
from hub.engine.localchat.channel import Changes
from hub.engine.localchat.view import VerdictSource, read_chat
from hub.engine.outbox.outbox import Outbox
from hub.settings.loading import LOCAL_CHANNELS, OPERATOR
from hub.store.blobs import Blobs

LONG_POLL = 25
_OVERLAP = 2
"""Seconds that each read repeats of the one before, as a row may commit a little after its time."""
_CHAT = "/chats/{channel}/{chat}"
_SENDER = Sender(OPERATOR, OPERATOR)


class ChatMessageBody(BaseModel):
    text: str
    id: str = Field(default_factory=lambda: uuid.uuid4().hex, pattern=r"^[\w-]{1,64}$")
    """Sending the same id again does nothing."""


class Press(BaseModel):
    token: str = Field(max_length=64)


def add_routes(
    api: Api,
    inbox: Inbox,
    outbox: Outbox,
    changes: Changes,
    verdicts: list[VerdictSource],
    blobs: Blobs,
    redactor: Redactor,
    clock: Clock,
) -> None:
    @api.route("POST", f"{_CHAT}/messages", "Write in a terminal or web chat", body=ChatMessageBody)
    async def write(call: Call) -> object:
        address = _address(call)
        message = await call.body(ChatMessageBody)
        key = f"{address.chat}:{message.id}"
        await inbox.receive(Inbound(key, address, _SENDER, message.text, private=True, reply_to=message.id))
        changes.announce(address)
        return {"id": message.id}

    @api.route("POST", f"{_CHAT}/clicks", "Press a button in a terminal or web chat", body=Press)
    async def press(call: Call) -> object:
        await inbox.receive(Click(uuid.uuid4().hex, _address(call), _SENDER, (await call.body(Press)).token))
        return {}

    @api.route(
        "GET",
        f"{_CHAT}/messages",
        "Read a chat. With the last answer's `cursor`, wait for what is new",
        query=("cursor",),
    )
    async def read(call: Call) -> object:
        address = _address(call)
        cursor = re.fullmatch(r"(\w*)-([0-9]{1,11})", call.query.get("cursor", "-0"))
        if not cursor:
            raise InputError("The cursor is wrong. Send the one from the last answer, or none.")
        await changes.wait_past(cursor[1], LONG_POLL)
        next_cursor = f"{changes.version}-{int(clock.now().timestamp()) - _OVERLAP}"
        since = datetime.fromtimestamp(int(cursor[2]), UTC)
        return {"cursor": next_cursor} | await read_chat(address, since, outbox, verdicts, redactor)

    @api.route("GET", "/blobs/{id}", "A file that a message names", gives="application/octet-stream")
    async def download(call: Call) -> object:
        if not await asyncio.to_thread((path := blobs.path(call.path["id"])).exists):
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
