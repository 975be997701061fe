"""One ACP session in a running agent."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from functools import partial
from pathlib import Path

from hub.agents import loose
from hub.agents.calls import ToolCalls
from hub.agents.cost import CostRecord, RunningCost
from hub.agents.forms import OpenForm
from hub.agents.launch import Agent
from hub.agents.loose import Json
from hub.agents.permissions import OpenRequest, assess
from hub.agents.process import AgentProcess
from hub.agents.turn import Turn
from hub.core.clock import Clock
from hub.runners.errors import Failure, RunnerError
from hub.runners.turns import ToolServer

CANCEL_GRACE = 3.0
"""Seconds for an agent to end a cancelled turn by itself."""
_ENDING_WAIT = 3.0
_CLOSE_WAIT = 2.0
_REPLAY_PAUSE = 0.25
_PASSING = (Failure.SIGNED_OUT, Failure.RATE_LIMITED, Failure.OUTAGE)
"""These say nothing about the session, which must not be given up because of them."""


class Conversation:
    def __init__(
        self, agent: Agent, process: AgentProcess, folder: Path, tools: ToolServer | None, cost_file: Path, clock: Clock
    ) -> None:
        self.id = ""
        self.agent, self.process = agent, process
        self.cost = RunningCost()
        self.turn: Turn | None = None
        self._folder, self._tools, self._clock = folder, tools, clock
        self._cost_file = cost_file
        self._heard = 0

    @property
    def usable(self) -> bool:
        return self.process.alive and self.id not in self.process.abandoned

    @property
    def busy(self) -> bool:
        return self.turn is not None and not self.turn.events.ended.is_set()

    async def resume(self, session: str) -> bool:
        """Whether the agent still has it."""
        if session in self.process.abandoned or session in self.process.listeners:
            return False
        earlier = await asyncio.to_thread(CostRecord.read, self._cost_file, session)
        self.cost = RunningCost(earlier, self.agent.preset.keeps_cost)
        self._listen(session)
        if self.process.can("sessionCapabilities", "resume") and await self._try("session/resume"):
            return True
        if self.process.can("loadSession") and await self._try("session/load"):
            await self._outwait_replay()
            return True
        self._stop_listening()
        return False

    async def begin(self) -> None:
        opened = await self.process.request("session/new", self._parameters())
        session = loose.text(opened, "sessionId")
        if not session or session in self.process.listeners or session in self.process.abandoned:
            raise self.agent.diagnosis.broke_protocol("gave a new session no id of its own")
        self.cost = RunningCost()
        self._listen(session)
        await self._make_it_ask(opened)

    def new_turn(self) -> Turn:
        calls = ToolCalls(self.agent.preset, self._tools.name if self._tools else "")
        assess_here = partial(assess, workspace=self._folder, hub_home=self.agent.hub_home.root)
        self.turn = Turn(calls, assess_here, self.agent.preset.asks_twice)
        return self.turn

    async def prompt(self, turn: Turn, blocks: list[Json]) -> None:
        if turn.stopping:
            turn.abandon()
            return
        self.cost.begin_prompt()
        try:
            result = await self.process.request("session/prompt", {"sessionId": self.id, "prompt": blocks})
            turn.finish(result, self.agent.diagnosis)
        except RunnerError as error:
            if error.failure is Failure.SESSION_LOST:
                self.process.abandoned.add(self.id)
            turn.fail(error)

    async def stop(self, turn: Turn) -> None:
        if turn.events.ended.is_set():
            return
        turn.stopping = True
        await self._cancel(turn)
        if await self._clock.wait(turn.events.ended, CANCEL_GRACE):
            return
        self.process.abandoned.add(self.id)
        try:
            if not self.agent.settings.shared:
                with suppress(TimeoutError):
                    async with self._clock.timeout(_ENDING_WAIT):
                        await self.process.end()
        finally:
            turn.abandon()

    async def leave(self) -> None:
        """Lets go of the session in a process that lives on."""
        if self.turn and self.busy:
            await self._give_up(self.turn, self.agent.diagnosis.closed())
        if self._stop_listening() and self.process.alive and self.process.can("sessionCapabilities", "close"):
            with suppress(RunnerError, TimeoutError):
                async with self._clock.timeout(_CLOSE_WAIT):
                    await self.process.request("session/close", {"sessionId": self.id})

    async def note_clean_end(self) -> None:
        """Called before an idle process is ended, which gives the agent time to save its running cost."""
        if self.usable and not self.busy and self.cost.end_cleanly():
            await asyncio.to_thread(self.cost.record.write, self._cost_file, self.id)

    async def on_update(self, params: Json) -> None:
        self._heard += 1
        update = loose.table(params, "update")
        if update.get("sessionUpdate") == "usage_update":
            await self._take_cost(update)
        elif self.turn and self.busy:
            await self.turn.take_update(update)
            if self.turn.events.overflowing:
                await self._give_up(self.turn, self.agent.diagnosis.flooded())

    async def on_permission(self, params: Json) -> Awaitable[Json]:
        request = OpenRequest(params)
        if self.turn and self.busy:
            await self.turn.take_request(request, loose.table(params, "toolCall"))
        else:
            request.cancel()
        return request.response

    async def on_form(self, params: Json) -> Awaitable[Json]:
        form = OpenForm(params)
        if self.turn and self.busy:
            self.turn.take_form(form)
        else:
            form.cancel()
        return form.response

    async def _take_cost(self, update: Json) -> None:
        if not self.turn:
            self.cost.take_opening_total(update)
            return
        dollars = self.cost.advance(update)
        if dollars is not None:
            # Written at every report, as the hub may be killed before the turn ends.
            await asyncio.to_thread(self.cost.record.write, self._cost_file, self.id)
            self.turn.take_cost(dollars)

    async def _cancel(self, turn: Turn) -> None:
        await self.process.notify("session/cancel", {"sessionId": self.id})
        turn.cancel_requests()

    async def _give_up(self, turn: Turn, error: RunnerError) -> None:
        self.process.abandoned.add(self.id)
        await self._cancel(turn)
        turn.fail(error)

    async def _try(self, method: str) -> bool:
        try:
            await self._make_it_ask(await self.process.request(method, {"sessionId": self.id, **self._parameters()}))
        except RunnerError as error:
            if error.failure in _PASSING:
                raise
            if not self.process.alive:
                raise RunnerError(Failure.SESSION_LOST, str(error)) from None
            return False
        except asyncio.CancelledError:
            # Its history may still be on the way.
            self.process.abandoned.add(self.id)
            raise
        return True

    async def _make_it_ask(self, opened: Json) -> None:
        mode = self.agent.preset.asking_mode
        if not mode:
            return
        options = loose.tables(opened, "configOptions")
        option = next((each for each in options if "mode" in (each.get("category"), each.get("id"))), None)
        if option:
            choice = {"sessionId": self.id, "configId": option.get("id"), "value": mode}
            await self.process.request("session/set_config_option", choice)
        elif opened.get("modes"):
            # ACP is removing this method, but some agents still have no other.
            await self.process.request("session/set_mode", {"sessionId": self.id, "modeId": mode})

    async def _outwait_replay(self) -> None:
        """The history should come before the answer to `load`, but some agents send it after."""
        heard = -1
        while heard != self._heard:
            heard = self._heard
            await self._clock.sleep(_REPLAY_PAUSE)

    def _parameters(self) -> Json:
        servers = []
        if self._tools and self.process.can("mcpCapabilities", "http"):
            bearer = {"name": "Authorization", "value": f"Bearer {self._tools.token}"}
            servers.append({"type": "http", "name": self._tools.name, "url": self._tools.url, "headers": [bearer]})
        meta = {"_meta": self.agent.preset.session_meta} if self.agent.preset.session_meta else {}
        return {"cwd": str(self._folder), "mcpServers": servers, **meta}

    def _listen(self, session: str) -> None:
        self.id = session
        self.process.listeners[session] = self

    def _stop_listening(self) -> bool:
        listening = self.process.listeners.get(self.id) is self
        if listening:
            del self.process.listeners[self.id]
        return listening
