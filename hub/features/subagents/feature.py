"""Subagents in chat, over HTTP and as the agent's tool."""

import re
import shlex
import uuid
from contextlib import suppress

from pydantic import BaseModel, Field

from hub.core.address import Address
from hub.core.commands import Command, Topic
from hub.core.errors import InputError
from hub.core.turns import Asker
from hub.core.verbs import lone_verb
from hub.engine.engine import Engine
from hub.engine.feature import Feature
from hub.engine.http.routing import Call, NotFound
from hub.engine.mcp.registry import Tool
from hub.engine.turns.run import TurnRun
from hub.features.subagents.fleets import Fleets, results
from hub.features.subagents.models import Fleet
from hub.settings.fields import Table


class SpawnArguments(Table):
    tasks: list[str] = Field(min_length=1, description="One whole task for each subagent, which knows nothing else.")


class NewFleet(BaseModel):
    tasks: list[str] = Field(min_length=1)
    workspace: str | None = None
    to: str | None = Field(None, description="The address of their thread.")


def split_tasks(text: str) -> list[str]:
    """Quoted tasks, or one task a line."""
    text = re.sub(r"\Arun\s+(?=[\"“])", "", text).replace("“", '"').replace("”", '"')
    if re.fullmatch(r'(?:"(?:[^"\\]|\\.)*"\s*)+', text):
        with suppress(ValueError):
            return [task for task in shlex.split(text) if task.strip()]
    return [re.sub(r"^\s*(?:[-*•]|\d+[.)])\s+", "", line) for line in text.splitlines() if line.strip()]


class FleetFeature:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._fleets = Fleets(engine)
        engine.services.append(self._fleets)
        engine.commands.add(
            Command("spawn", "Start subagents, each in its own checkout", self._spawn, '"TASK" "TASK"…'),
            topic=Topic.UNATTENDED,
        )
        description = (
            "Have subagents do independent tasks side by side, each in its own checkout of your work as it now is. "
            "It returns their answers and commits, which you may then merge."
        )
        engine.tools.add(Tool("spawn", description, SpawnArguments, self._tool))
        engine.server.api.route("POST", "/fleets", "Start subagents", body=NewFleet)(self._start)
        engine.server.api.route("GET", "/fleets/{id}", "Subagents and their results")(self._show)

    async def _spawn(self, asker: Asker, arguments: str) -> None:
        if lone_verb(arguments):
            raise InputError(
                "Subagents are turns of this thread: `!queue` lists them, and `!stop` ends them. "
                "To start one, put its task in quotes."
            )
        if not (tasks := split_tasks(arguments)):
            raise InputError(
                'Give each subagent its task: `!spawn "write the tests" "update the docs"`, or one a line.'
            )
        await self._fleets.launch(asker, tasks, await self._engine.sessions.for_conversation(asker))

    async def _tool(self, run: TurnRun, arguments: SpawnArguments) -> str:
        await self._engine.prompter.save(run)
        run.unsaved = True
        return await self._fleets.launch_and_wait(run, arguments.tasks)

    async def _start(self, call: Call) -> object:
        wanted = await call.body(NewFleet)
        key = uuid.uuid4().hex
        address = Address.parse(wanted.to) if wanted.to else Address("terminal", f"spawn-{key[:8]}")
        asker = await self._engine.operator(f"api:{key}", address)
        return await _described(await self._fleets.launch(asker, wanted.tasks, None, wanted.workspace))

    async def _show(self, call: Call) -> object:
        if not (fleet := await Fleet.get_or_none(id=call.path["id"][:32])):
            raise NotFound("There are no subagents under that id.")
        return await _described(fleet)


async def _described(fleet: Fleet) -> dict[str, object]:
    subagents = [vars(result) for result in await results(fleet)]
    return {"id": fleet.id, "address": str(fleet.asker.address), "finished": fleet.reported, "subagents": subagents}


def build(engine: Engine) -> Feature:
    FleetFeature(engine)
    return Feature(name="subagents")
