"""Sessions: their list, transcript, diff and ledger, and writing in them."""

import asyncio
import uuid
from collections.abc import Sequence

from tortoise.functions import Min

from hub.core.errors import InputError
from hub.core.markup import literal, storable
from hub.core.messages import Inbound, Reply, Sender
from hub.core.turns import UNFINISHED, Audience, Role
from hub.engine.engine import Engine
from hub.engine.http.routing import Call, NotFound
from hub.engine.http.viewer import Viewer
from hub.engine.localchat.routes import ChatMessageBody
from hub.engine.turns.checkouts import as_checkout
from hub.engine.turns.message import message_key
from hub.engine.turns.outcome import Reason, stopped
from hub.features.campaigns.api import Campaign, Phase
from hub.features.dashboard.views import WINDOW, Json, Views, blocks, ledger_of, picked, sessions_seen
from hub.features.ledger.api import book_of
from hub.features.memory.api import number_in
from hub.features.verdicts.api import Judgement
from hub.settings.loading import LOCAL_CHANNELS
from hub.store.models import Session, Step, Turn

_SESSION = "/dashboard/sessions/{id}"
_TURNS = 20
_STEPS = 1000
_LONGEST_PROMPT = 20_000
_LONGEST_PATCH = 300_000


async def _seen_by(viewer: Viewer, sessions: Sequence[Session]) -> list[Session]:
    seen = await sessions_seen(viewer, [each.id for each in sessions])
    return [each for each in sessions if each.id in seen]


def _is_own_channel(viewer: Viewer, session: Session) -> bool:
    return session.address.channel in (LOCAL_CHANNELS if viewer.is_operator else (viewer.channel,))


def _may_write(viewer: Viewer, session: Session) -> bool:
    is_guest = viewer.is_operator and session.audience is Audience.SHARED
    return bool(session.conversation) and (is_guest or _is_own_channel(viewer, session))


def _summary(session: Session) -> Json:
    about = picked(session, "id", "address", "audience", "active_at")
    return about | picked(session.checkout, "workspace", "branch", "campaign")


async def _phase_titles(sessions: Sequence[Session]) -> dict[str, Json]:
    """A campaign's session opens with its whole plan, which makes a poor title."""
    campaigns = {each.id: each.checkout.campaign for each in sessions if each.checkout.campaign}
    if not campaigns:
        return {}
    titles = dict(await Campaign.filter(id__in=set(campaigns.values())).values_list("id", "title"))
    names = dict(await Phase.filter(campaign_id__in=list(titles)).values_list("session", "name"))
    return {
        session: {"title": ": ".join(filter(None, [titles.get(campaign), names.get(session)]))}
        for session, campaign in campaigns.items()
    }


class SessionPages:
    def __init__(self, engine: Engine, views: Views) -> None:
        self._engine = engine
        self._views = views
        route = engine.server.api.route
        route("GET", "/dashboard/sessions", "The sessions that were active last", needs=Role.ASKER)(self._list)
        summary = f"A session's last {_TURNS} turns, or those `before` one"
        route("GET", _SESSION, summary, needs=Role.ASKER, query=("before",))(self._show)
        route("GET", f"{_SESSION}/diff", "What a session has changed", needs=Role.ASKER)(self._diff)
        route("POST", f"{_SESSION}/messages", "Write in a session", ChatMessageBody, Role.ASKER)(self._write)
        route("POST", f"{_SESSION}/turns/{{turn}}/stop", "Stop a turn", needs=Role.APPROVER)(self._stop)

    async def _find(self, call: Call) -> Session:
        sessions = await Session.filter(id=storable(call.path["id"])[:32]).select_related("checkout")
        if not (seen := await _seen_by(call.viewer, sessions)):
            raise NotFound("There is no such session, or it is someone else's.")
        return seen[0]

    async def _list(self, call: Call) -> object:
        latest = await Session.all().select_related("checkout").order_by("-active_at").limit(WINDOW)
        sessions = (await _seen_by(call.viewer, latest))[:100]
        turns = Turn.filter(session_id__in=[each.id for each in sessions])
        firsts = await turns.annotate(first=Min("id")).group_by("session_id").values_list("first")
        openers = {turn.session_id: turn for turn in await Turn.filter(id__in=[first for (first,) in firsts])}
        busy = {session for (session,) in await Turn.filter(status__in=UNFINISHED).values_list("session_id")}
        phases = await _phase_titles(sessions)
        return {
            "sessions": [
                _summary(each)
                | self._opening(call.viewer, openers.get(each.id))
                | phases.get(each.id, {})
                | {"is_working": each.id in busy}
                for each in sessions
            ]
        }

    def _opening(self, viewer: Viewer, turn: Turn | None) -> Json:
        if not (turn and viewer.sees(turn.asker)):
            return {"title": "New session", "by": ""}
        return {"title": self._views.gist(turn.prompt, 100), "by": turn.name}

    async def _show(self, call: Call) -> object:
        viewer = call.viewer
        session = await self._find(call)
        all_turns = Turn.filter(session_id=session.id)
        wanted = all_turns.filter(id__lt=number_in(call.query["before"])) if "before" in call.query else all_turns
        page = await wanted.order_by("-id").limit(_TURNS + 1)
        turns = [turn for turn in reversed(page[:_TURNS]) if viewer.sees(turn.asker)]
        ids = [turn.id for turn in turns]
        steps = await Step.filter(turn_id__in=ids).order_by("-id").limit(_STEPS)
        drafts = [self._engine.outbox.drafted(message_key(turn.key), turn.address) for turn in turns]
        return (
            _summary(session)
            | self._opening(viewer, await all_turns.order_by("id").first())
            | (await _phase_titles([session])).get(session.id, {})
            | {
                "may_write": _may_write(viewer, session),
                "earlier": page[_TURNS - 1].id if len(page) > _TURNS else None,
                "turns": await asyncio.to_thread(lambda: [*map(self._turn, turns, drafts)]),
                "steps": [picked(step, "id", "turn_id", "kind", "text", "status") for step in reversed(steps)],
                "verdicts": await self._views.verdicts(viewer, await Judgement.filter(turn__in=ids).order_by("turn")),
                "ledger": await ledger_of(book_of(session)),
            }
        )

    def _turn(self, turn: Turn, draft: Reply | None) -> Json:
        mask = self._engine.redactor.mask
        return picked(turn, "id", "name", "origin", "status", "agent", "cost_usd", "created_at") | {
            "prompt": mask(turn.prompt)[:_LONGEST_PROMPT],
            "answer": blocks(draft.text if draft else mask(turn.answer)),
            "detail": blocks(draft.footer if draft else mask(turn.detail)),
        }

    async def _diff(self, call: Call) -> object:
        checkout = (await self._find(call)).checkout
        checkouts = self._engine.checkouts
        if not checkout.base_commit:
            return {"files": [], "patch": "", "is_cut": False}
        if not (lock := checkouts.lock(checkout.id)).locked():
            async with lock:
                await checkouts.prepare(checkout)
        diff = await self._engine.runner.diff(as_checkout(checkout))
        data = await self._engine.blobs.get(diff.patch) if diff.patch else b""
        patch = await asyncio.to_thread(self._engine.redactor.mask, data[: 2 * _LONGEST_PATCH].decode(errors="replace"))
        return {
            "files": [{"name": each.name, "added": each.added, "removed": each.removed} for each in diff.files],
            "patch": patch[:_LONGEST_PATCH],
            "is_cut": len(patch) > _LONGEST_PATCH,
        }

    async def _write(self, call: Call) -> object:
        viewer = call.viewer
        session = await self._find(call)
        message = await call.body(ChatMessageBody)
        engine = self._engine
        address = session.address
        text = storable(message.text).strip()
        if not _may_write(viewer, session):
            raise InputError("This session takes no messages from you here. Write in its own chat.")
        if not 0 < len(text) <= _LONGEST_PROMPT:
            raise InputError(f"Write between 1 and {_LONGEST_PROMPT:,} characters.")
        key = f"dashboard:{uuid.uuid5(uuid.NAMESPACE_URL, f'{viewer.account} {session.id} {message.id}').hex}"
        if address.channel not in LOCAL_CHANNELS:
            echo = Reply(f"**{literal(viewer.name)}** wrote on the dashboard: {literal(text)}")
            await engine.outbox.put(key, address, echo)
        is_private = session.audience is Audience.PRIVATE
        inbound = Inbound(key, address, Sender(viewer.user, viewer.name), text, private=is_private)
        await engine.inbox.receive(inbound, user_channel=viewer.channel)
        return {"id": message.id}

    async def _stop(self, call: Call) -> object:
        session = await self._find(call)
        number = number_in(call.path["turn"])
        turn = await Turn.get_or_none(id=number, session_id=session.id, status__in=UNFINISHED)
        if not (turn and call.viewer.sees(turn.asker)):
            raise NotFound("That turn is not running.")
        await self._engine.queue.stop(turn, stopped(Reason.ASKED, f"Stopped by {literal(call.viewer.name)}."))
        return {"stopped": turn.id}
