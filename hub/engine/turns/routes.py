"""Sessions and their transcripts over HTTP."""

import json

from aiohttp import web

from hub.core.redaction import Redactor
from hub.engine.http.routing import Api, Call, NotFound
from hub.engine.turns import transcript
from hub.engine.turns.saves import Saves
from hub.store.models import CheckoutRow, Session

_LISTED = 200


def add_routes(api: Api, saves: Saves, redactor: Redactor) -> None:
    @api.route("POST", "/saves", "Try now to save the work that could not be saved")
    async def save(call: Call) -> object:
        await saves.save_all_overdue()
        return {"unsaved": await CheckoutRow.filter(unsaved_turn__gt=0).count()}

    @api.route("GET", "/sessions", f"The {_LISTED} sessions that were active last")
    async def listed(call: Call) -> object:
        sessions = await Session.all().select_related("checkout").order_by("-active_at").limit(_LISTED)
        return {
            "sessions": [
                {
                    "id": session.id,
                    "address": str(session.address),
                    "workspace": session.checkout.workspace,
                    "branch": session.checkout.branch,
                    "active_at": session.active_at.isoformat(timespec="seconds"),
                }
                for session in sessions
            ]
        }

    @api.route("GET", "/sessions/{id}/transcript", "A session's transcript, as JSON Lines", gives="application/jsonl")
    async def export(call: Call) -> object:
        if not await Session.exists(id=(session_id := call.path["id"][:32])):
            raise NotFound("There is no such session. `nightdesk sessions list` shows their ids.")
        lines = [json.dumps(entry) + "\n" async for entry in transcript.export(session_id, redactor)]
        return web.Response(text="".join(lines), content_type="application/jsonl")
