"""The agent's tools. What one of them sets up, the hub confirms in the thread in its own words."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import Literal

from pydantic import Field

from hub.core.errors import InputError
from hub.core.messages import Reply
from hub.engine.engine import Engine
from hub.engine.mcp.registry import ArgumentsT, Tool
from hub.engine.turns.run import TurnRun
from hub.features.schedules.cron.making import work_of
from hub.features.schedules.models import JobKind
from hub.features.schedules.requests import Action, HeartbeatRequest, NewCron, NewNudge, NewWatch
from hub.features.schedules.rights import SchedulingRights
from hub.features.schedules.scheduling.jobs import Made, Maker
from hub.features.schedules.service import ScheduleService
from hub.features.schedules.times.grammar import parse_length, tidy
from hub.settings.fields import Table

_SHORTEST_REPEAT = timedelta(minutes=1)
_CRON = "Schedule work for later, once or repeatedly. It answers in this thread. Use it for reminders too."
_HEARTBEAT = "Read or edit HEARTBEAT.md, a list of small things that are looked at on an interval until they are done."
_NUDGE = "Have this session prompted for the next step whenever it is idle, until a goal is met."
_WATCH = "Have the hub poll a URL, a command or the checks, and wake you on a change. Then end your turn: do not poll."


class JobAction(Table):
    action: Literal["list", "history"] | Action = "list"
    id: str = Field("", max_length=64)


class ScheduleTools:
    def __init__(self, engine: Engine, desk: ScheduleService) -> None:
        self._engine = engine
        self._desk = desk
        self._rights = SchedulingRights(engine)
        # Calls made side by side must not all pass the count of jobs.
        self._counting = asyncio.Lock()
        self._add("cron_add", _CRON, NewCron, self._cron)
        self._add("nudge", _NUDGE, NewNudge, desk.nudges.add)
        self._add("watch", _WATCH, NewWatch, desk.watches.add)
        engine.tools.add(Tool("heartbeat", _HEARTBEAT, HeartbeatRequest, self._heartbeat))
        engine.tools.add(
            Tool("jobs", "List or control this chat's schedules, nudges and watches.", JobAction, self._jobs)
        )

    def _add(
        self, name: str, summary: str, model: type[ArgumentsT], make: Callable[[Maker, ArgumentsT], Awaitable[Made]]
    ) -> None:
        async def handle(run: TurnRun, request: ArgumentsT) -> str:
            maker = await self._rights.maker(run, name, request)
            async with self._counting:
                await self._rights.check_room(run)
                return await self._confirm(maker, await make(maker, request))

        self._engine.tools.add(Tool(name, summary, model, handle))

    async def _cron(self, maker: Maker, request: NewCron) -> Made:
        word, _, rest = tidy(request.schedule).partition(" ")
        if maker.derived and (word not in ("in", "at") or work_of(request)[0] is JobKind.CAMPAIGN):
            raise InputError("A turn that no person asked for may schedule only a single run, and no campaign.")
        if word == "every" and rest[:1].isdigit() and parse_length(rest) < _SHORTEST_REPEAT:
            raise InputError("An agent's job repeats at most once a minute. To poll, use the tool `watch`.")
        return await self._desk.cron.add(maker, request)

    async def _heartbeat(self, run: TurnRun, request: HeartbeatRequest) -> str:
        if request.action == "list":
            return (await self._desk.heartbeats.handle(Maker(run.turn.asker), request)).confirmation
        maker = await self._permitted(run, "heartbeat", request)
        made = await self._desk.heartbeats.handle(maker, request)
        return made.confirmation if maker.derived and request.action == "add" else await self._confirm(maker, made)

    async def _jobs(self, run: TurnRun, request: JobAction) -> str:
        if request.action == "list":
            return await self._desk.control.listing(run.turn.asker)
        if request.action == "history":
            return await self._desk.control.history(run.turn.asker, request.id)
        maker = await self._permitted(run, "jobs", request)
        return await self._confirm(maker, await self._desk.control.act(maker.asker, request.id, request.action))

    async def _permitted(self, run: TurnRun, tool: str, request: HeartbeatRequest | JobAction) -> Maker:
        maker = await self._rights.maker(run, tool, request)
        if maker.derived and request.action in ("run", "resume"):
            raise InputError(f"A turn that no person asked for cannot {request.action} a job. Ask the person to.")
        return maker

    async def _confirm(self, maker: Maker, made: Made) -> str:
        asker = maker.asker
        await self._engine.outbox.put(asker.key, asker.address, Reply(made.confirmation), asker.reply_to)
        return f"The hub has told the person: {made.confirmation}"
