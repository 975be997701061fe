"""Rows as the pages show them, for one viewer."""

from collections.abc import Collection, Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any

from tortoise import Model

from hub.core.markup import shorten
from hub.core.messages import Reply
from hub.core.turns import Asker, Audience
from hub.engine.engine import Engine
from hub.engine.http.routing import BlockJson, document_json
from hub.engine.http.viewer import Viewer
from hub.engine.outbox.layout import parse_reply
from hub.engine.policy import question_cards
from hub.features.campaigns.api import Campaign, Phase
from hub.features.ledger.api import LedgerEntry
from hub.features.verdicts.api import Judgement
from hub.store.models import Approval, Session, Turn
from hub.store.models.policy import ApprovalState

Json = dict[str, Any]

WINDOW = 300
"""How many of the latest rows are read for a list, before those of other people are left out."""
TURN_HEAD = ("id", "key", "session_id", "address", "person", "name", "audience", "reply_to", "origin", "trust", "user")
"""What `Turn.asker` needs, and none of the long texts."""
_FILE = "file"


def picked(row: Model, *names: str) -> Json:
    def plain(value: object) -> object:
        if isinstance(value, datetime):
            return value.isoformat()
        return value if isinstance(value, str | int | float | list | dict | None) else str(value)

    return {name: plain(getattr(row, name)) for name in names}


def blocks(markdown: str) -> list[BlockJson]:
    return document_json(parse_reply(Reply(markdown)))


async def sessions_seen(viewer: Viewer, ids: Collection[str]) -> set[str]:
    """One private turn closes a whole session, as the agent carries it into the others. It is then its asker's."""
    if viewer.is_operator or not ids:
        return set(ids)
    sessions = await Session.filter(id__in=ids).only("id", "address", "audience")
    shared = {each.id for each in sessions if viewer.sees(Asker("", each.address, audience=each.audience))}
    private = Turn.filter(session_id__in=ids, audience=Audience.PRIVATE).distinct()
    askers = await private.values_list("session_id", "person")
    own = {session for session, person in askers if person == viewer.person}
    return (shared - {session for session, _ in askers}) | own


async def turns_seen(viewer: Viewer, turns: Sequence[Turn]) -> list[Turn]:
    sessions = await sessions_seen(viewer, {turn.session_id for turn in turns})
    return [turn for turn in turns if turn.session_id in sessions and viewer.sees(turn.asker)]


async def ledger_of(book: str) -> list[Json]:
    entries = await LedgerEntry.filter(book=book).order_by("-id").limit(100)
    return [picked(entry, "id", "kind", "text", "cause", "at") | {"reason": blocks(entry.reason)} for entry in entries]


async def campaigns_json(campaigns: Sequence[Campaign]) -> list[Json]:
    phases: dict[str, list[Json]] = {campaign.id: [] for campaign in campaigns}
    for phase in await Phase.filter(campaign_id__in=list(phases)).order_by("number"):
        phases[phase.campaign_id].append(picked(phase, "number", "name", "status"))
    return [
        picked(campaign, "id", "title", "status", "address", "created_at", "ended_at")
        | picked(campaign.checkout, "workspace", "branch")
        | {"by": campaign.asker.name, "phases": phases[campaign.id], "notice": blocks(campaign.notice)}
        for campaign in campaigns
    ]


def _question(approval: Approval) -> Json:
    return {
        "buttons": [asdict(button) for button in question_cards.buttons(approval)],
        "picked": question_cards.answer_of(approval).picked,
    }


class Views:
    def __init__(self, engine: Engine) -> None:
        self._access = engine.access

    def ticket(self, viewer: Viewer, blob: str) -> str:
        """A member can fetch only those files that a page of theirs has named."""
        return self._access.sign(_FILE, f"{viewer.account} {blob}")

    def is_ticket(self, viewer: Viewer, blob: str, ticket: str) -> bool:
        return self._access.is_signed(_FILE, f"{viewer.account} {blob}", ticket)

    def gist(self, text: str, length: int = 140) -> str:
        return shorten(text, length)

    async def approvals(self, viewer: Viewer) -> list[Json]:
        rows = Approval.filter(state=ApprovalState.WAITING).select_related("turn").order_by("asked_at")
        waiting = await rows.limit(WINDOW)
        seen = {turn.id for turn in await turns_seen(viewer, [approval.turn for approval in waiting])}
        return [
            picked(approval, "id", "address", "workspace", "asked_at", "rules")
            | {
                "by": approval.turn.name,
                "session": approval.turn.session_id,
                "blocks": blocks(approval.request),
                "question": _question(approval) if approval.question else None,
                "files": [file | {"ticket": self.ticket(viewer, file["blob"])} for file in approval.files],
            }
            for approval in waiting
            if approval.turn.id in seen
        ]

    async def verdicts(self, viewer: Viewer, judgements: Sequence[Judgement]) -> list[Json]:
        turns = await Turn.filter(id__in=[each.turn for each in judgements]).only(*TURN_HEAD)
        sessions = {turn.id: turn.session_id for turn in await turns_seen(viewer, turns)}
        return [
            self._verdict(viewer, each) | {"session": sessions.get(each.turn)}
            for each in judgements
            if viewer.is_operator or each.turn in sessions
        ]

    def _verdict(self, viewer: Viewer, judgement: Judgement) -> Json:
        checks = judgement.report["checks"]
        pictures = judgement.report["pictures"]
        problems = [check for check in checks if check["verdict"] != "passed"]
        return picked(judgement, "id", "turn", "heading", "verdict", "void", "accepted_by", "address", "at") | {
            "checks": len(checks),
            "faults": len(problems),
            "problems": [f"{check['name']}: {shorten(check['detail'], 200)}" for check in problems[:3]],
            "pictures": [picture | {"ticket": self.ticket(viewer, picture["file"])} for picture in pictures],
        }
