"""The HTTP routes that start subagents and show their results."""

import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field

from hub.core.address import Address
from hub.core.turns import Asker
from hub.engine.http.routing import Call, NotFound, Route
from hub.features.subagents.launching import SubagentLauncher
from hub.features.subagents.models import Fleet
from hub.features.subagents.results import SubagentResult, load_results


class NewSubagents(BaseModel):
    """A request to start one subagent for each task."""

    tasks: list[str] = Field(min_length=1)
    workspace: str | None = None
    to: str | None = Field(None, description="The address of their thread.")


@dataclass(frozen=True)
class SubagentGroup:
    """Subagents that were started together, with their results so far."""

    id: str
    address: str
    finished: bool
    subagents: list[SubagentResult]


class SubagentRoutes:
    """Handles `/fleets`, which only the operator may call."""

    def __init__(self, launcher: SubagentLauncher, as_operator: Callable[[str, Address], Awaitable[Asker]]) -> None:
        self._launcher = launcher
        self._as_operator = as_operator

    def routes(self) -> list[Route[Any]]:
        return [
            Route("POST", "/fleets", "Start subagents", self._start, response=SubagentGroup, body=NewSubagents),
            Route("GET", "/fleets/{id}", "Subagents and their results", self._show, response=SubagentGroup),
        ]

    async def _start(self, call: Call) -> SubagentGroup:
        body = await call.body(NewSubagents)
        key = uuid.uuid4().hex
        address = Address.parse(body.to) if body.to else Address("terminal", f"spawn-{key[:8]}")
        asker = await self._as_operator(f"api:{key}", address)
        return await _describe(await self._launcher.launch(asker, body.tasks, workspace=body.workspace))

    async def _show(self, call: Call) -> SubagentGroup:
        group = await Fleet.get_or_none(id=call.path["id"][:32])
        if not group:
            raise NotFound("There are no subagents under that id.")
        return await _describe(group)


async def _describe(group: Fleet) -> SubagentGroup:
    return SubagentGroup(group.id, str(group.asker.address), group.reported, await load_results(group))
