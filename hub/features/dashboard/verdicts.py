"""A verdict's page: its whole report, the report as a file, and accepting its findings."""

import asyncio
from typing import Any

from aiohttp import web
from typing_extensions import TypedDict

from hub.core.address import Address
from hub.core.commands import Commands
from hub.core.errors import NightdeskError
from hub.core.markup import storable
from hub.core.redaction import Redactor
from hub.core.turns import Asker, Role
from hub.engine.http.routing import BlockJson, Call, NotFound, Route
from hub.features.dashboard.views import VerdictTile, Views, to_blocks
from hub.features.verdicts.api import ACCEPT, Judgement, acceptable, awaits_acceptance, report_of
from hub.proof.report import Result
from hub.store.blobs import Blobs
from hub.store.models import OutboxRow, Session, Turn

_DOWNLOAD = "application/octet-stream"


class ReportDownload(TypedDict):
    """A report's file name, and the route below `/api/v1/` that serves it."""

    name: str
    source: str


class VerdictDetails(VerdictTile):
    """All that a verdict's page shows. `acceptable` names the findings that a person may accept as intended."""

    commit: str | None
    tree: str | None
    routes: list[str]
    console: list[str]
    notes: list[str]
    acceptable: list[str]
    awaits_acceptance: bool
    results: list[Result]
    remarks: list[BlockJson]
    campaign: str | None
    file: ReportDownload | None


class AcceptedVerdict(TypedDict):
    """The id of the verdict whose findings were accepted."""

    accepted: str


class VerdictPages:
    """Handles the calls of a verdict's page."""

    def __init__(self, views: Views, commands: Commands, blobs: Blobs, redactor: Redactor) -> None:
        self._views = views
        self._commands = commands
        self._blobs = blobs
        self._redactor = redactor

    def routes(self) -> list[Route[Any]]:
        return [
            Route(
                "GET",
                "/verdicts/{id}",
                "A verdict with its whole report",
                self._show,
                response=VerdictDetails,
                needs=Role.ASKER,
            ),
            Route(
                "GET",
                "/verdicts/{id}/report",
                "Its report as a file",
                self._download_report,
                response=web.StreamResponse,
                media_type=_DOWNLOAD,
                needs=Role.ASKER,
            ),
            Route(
                "POST",
                "/verdicts/{id}/accept",
                "Accept its findings as intended",
                self._accept,
                response=AcceptedVerdict,
                needs=Role.APPROVER,
            ),
        ]

    async def _find(self, call: Call) -> tuple[Judgement, VerdictTile]:
        """Returns the verdict that the call's path names, if the viewer may see it."""
        judgements = await Judgement.filter(id=storable(call.path["id"])[:32])
        visible = await self._views.verdict_tiles(call.viewer, judgements)
        if not visible:
            raise NotFound("There is no such verdict, or it is someone else's.")
        return judgements[0], visible[0]

    async def _show(self, call: Call) -> VerdictDetails:
        judgement, tile = await self._find(call)
        report = report_of(judgement)
        session = await Session.filter(id=tile["session"] or "").select_related("checkout").first()
        download = ReportDownload(name="report.html", source=f"verdicts/{judgement.id}/report")
        return {
            **tile,
            "commit": judgement.commit,
            "tree": judgement.tree,
            "routes": list(report.routes),
            "console": list(report.console),
            "notes": list(report.notes),
            "acceptable": [finding.name for finding in acceptable(report)],
            "awaits_acceptance": await _can_be_accepted(judgement),
            "results": list(report.checks),
            "remarks": to_blocks("\n\n".join(judgement.remarks)),
            "campaign": session.checkout.campaign if session else None,
            "file": download if report.html else None,
        }

    async def _download_report(self, call: Call) -> web.StreamResponse:
        judgement, _ = await self._find(call)
        blob = report_of(judgement).html
        if not blob:
            raise NotFound("The gate did not run for this verdict, so it has no report.")
        stored = await self._blobs.get(blob)
        # The stored file is as the gate wrote it, with any secret that a check printed.
        html = await asyncio.to_thread(self._redactor.mask, stored.decode(errors="replace"))
        return web.Response(text=html, content_type=_DOWNLOAD, headers={"Content-Disposition": "attachment"})

    async def _accept(self, call: Call) -> AcceptedVerdict:
        """Presses the button under the verdict's message. The work still belongs to the person who asked for it."""
        viewer = call.viewer
        judgement, _ = await self._find(call)
        if not await _can_be_accepted(judgement):
            raise NightdeskError("This verdict has nothing to accept, or the work has changed since.")
        token = f"{ACCEPT}:{judgement.id}"
        turn = await Turn.get(id=judgement.turn)
        address = Address(viewer.channel, "dashboard")
        asker = Asker(token, address, turn.person, viewer.name, user=viewer.user, role=viewer.role)
        refusal = await self._commands.press(asker, token)
        if isinstance(refusal, str):
            raise NightdeskError(refusal)
        return AcceptedVerdict(accepted=judgement.id)


async def _can_be_accepted(judgement: Judgement) -> bool:
    """The verdict's message must still have its button, which a campaign removes once a later attempt has begun."""
    message = await OutboxRow.get_or_none(key=judgement.key)
    return awaits_acceptance(judgement) and bool(message and message.buttons)
