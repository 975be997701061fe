"""The HTTP routes for sessions and their transcripts."""

import json
from dataclasses import dataclass
from typing import Any

from aiohttp import web

from hub.core.redaction import Redactor
from hub.engine.http.routing import Call, NotFound, Route
from hub.engine.turns import transcript
from hub.engine.turns.saves import Saves
from hub.store.models import CheckoutRow, Session

_MOST_LISTED = 200
_JSON_LINES = "application/jsonl"


@dataclass(frozen=True)
class UnsavedCount:
    """Says how many checkouts still hold work that is not saved."""

    unsaved: int


@dataclass(frozen=True)
class ListedSession:
    """Describes one session in the list of sessions."""

    id: str
    address: str
    workspace: str
    branch: str | None
    active_at: str


@dataclass(frozen=True)
class RecentSessions:
    """Lists the sessions that were active last, the latest first."""

    sessions: list[ListedSession]


class SessionRoutes:
    """Lets the operator list sessions, export their transcripts, and retry failed saves."""

    def __init__(self, saves: Saves, redactor: Redactor) -> None:
        self._saves = saves
        self._redactor = redactor

    def routes(self) -> list[Route[Any]]:
        return [
            Route(
                "POST", "/saves", "Try now to save the work that could not be saved", self._save, response=UnsavedCount
            ),
            Route(
                "GET",
                "/sessions",
                f"The {_MOST_LISTED} sessions that were active last",
                self._list,
                response=RecentSessions,
            ),
            Route(
                "GET",
                "/sessions/{id}/transcript",
                "A session's transcript, as JSON Lines",
                self._export,
                response=web.StreamResponse,
                media_type=_JSON_LINES,
            ),
        ]

    async def _save(self, call: Call) -> UnsavedCount:
        await self._saves.save_all_overdue()
        return UnsavedCount(await CheckoutRow.filter(unsaved_turn__gt=0).count())

    async def _list(self, call: Call) -> RecentSessions:
        sessions = await Session.all().select_related("checkout").order_by("-active_at").limit(_MOST_LISTED)
        return RecentSessions([_listed(session) for session in sessions])

    async def _export(self, call: Call) -> web.StreamResponse:
        session_id = call.path["id"][:32]
        if not await Session.exists(id=session_id):
            raise NotFound("There is no such session. `nightdesk sessions list` shows their ids.")
        lines = [json.dumps(entry) + "\n" async for entry in transcript.export(session_id, self._redactor)]
        return web.Response(text="".join(lines), content_type=_JSON_LINES)


def _listed(session: Session) -> ListedSession:
    return ListedSession(
        id=session.id,
        address=str(session.address),
        workspace=session.checkout.workspace,
        branch=session.checkout.branch,
        active_at=session.active_at.isoformat(timespec="seconds"),
    )
