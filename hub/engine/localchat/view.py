"""A local chat as its client shows it, read from the inbox and the outbox."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import datetime
from typing import Any

from typing_extensions import TypedDict

from hub.core.address import Address
from hub.core.messages import Reply
from hub.core.redaction import Redactor
from hub.core.turns import UNFINISHED
from hub.engine.http.routing import document_json
from hub.engine.outbox.layout import parse_reply
from hub.engine.outbox.outbox import Outbox
from hub.engine.turns.message import message_key
from hub.store.models import InboxRow, OutboxRow, Turn
from hub.store.models.messages import Delivery

_MOST_MESSAGES = 200


class MessageVerdict(TypedDict):
    """Names the verdict that a message reports, so that a client can show its pictures."""

    id: str
    pictures: list[dict[str, Any]]


VerdictSource = Callable[[Address, Sequence[str]], Awaitable[Mapping[str, MessageVerdict]]]
"""Takes a chat and the keys of messages in it, and returns their verdicts by key."""


async def read_chat(
    address: Address, since: datetime, outbox: Outbox, verdict_sources: Sequence[VerdictSource], redactor: Redactor
) -> dict[str, Any]:
    # Read in the order in which work moves, so that what is no longer `working` has its answer among the rows.
    unhandled = await InboxRow.filter(handled=False, address=address, is_click=False)
    unfinished = await Turn.filter(status__in=UNFINISHED, address=address)
    drafts = [(turn, outbox.drafted(message_key(turn.key), address)) for turn in unfinished]
    said = InboxRow.filter(address=address, is_click=False, received_at__gte=since).order_by("-id")
    posted = OutboxRow.filter(address=address, revised_at__gte=since).exclude(state=Delivery.DRAFT).order_by("-id")
    rows = await posted.limit(_MOST_MESSAGES)
    ended = await Turn.filter(key__in=[row.key.removeprefix(message_key("")) for row in rows]).only(
        "id", "key", "status"
    )
    statuses = {message_key(turn.key): turn.status for turn in ended}

    replies = {
        message_key(turn.key): (
            replace(draft, buttons=()),
            turn.reply_to,
            turn.started_at or turn.created_at,
            turn.status,
        )
        for turn, draft in drafts
        if draft
    } | {row.key: (row.reply, row.reply_to, row.created_at, statuses.get(row.key)) for row in rows}
    messages: list[dict[str, Any]] = [
        {"key": row.key, "author": "person", "text": redactor.mask(row.text), "at": _time(row.received_at)}
        for row in await said.limit(_MOST_MESSAGES)
    ] + await asyncio.to_thread(lambda: [_from_hub(key, *reply) for key, reply in replies.items()])
    verdicts: dict[str, MessageVerdict] = {}
    for source in verdict_sources:
        verdicts |= await source(address, [row.key for row in rows])
    messages = [each | {"verdict": verdicts.get(str(each["key"]))} for each in messages]
    working = [row.reply_to for row in unhandled] + [turn.reply_to for turn in unfinished]
    return {"messages": sorted(messages, key=lambda message: str(message["at"])), "working": working}


def _from_hub(key: str, reply: Reply, reply_to: str | None, at: datetime, status: str | None) -> dict[str, Any]:
    shown = {"key": key, "author": "hub", "reply_to": reply_to, "at": _time(at), "status": status}
    return shown | asdict(reply) | {"blocks": document_json(parse_reply(reply))}


def _time(at: datetime) -> str:
    return at.isoformat(timespec="microseconds")
