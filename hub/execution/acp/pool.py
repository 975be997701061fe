"""The agents' side of a runner: sessions, their processes and their turns."""

import asyncio
import base64
import logging
from collections.abc import Coroutine, Mapping
from functools import partial
from weakref import WeakValueDictionary

from hub.core.clock import Clock
from hub.core.errors import NightdeskError
from hub.core.questions import QuestionAnswer
from hub.core.tasks import Tasks
from hub.execution.acp import homes
from hub.execution.acp.conversation import AgentSession
from hub.execution.acp.late import Notices, SessionWatch, end_when_silent
from hub.execution.acp.launch import Agent
from hub.execution.acp.loose import Json
from hub.execution.acp.process import import_sdk
from hub.execution.acp.seats import Processes, Seat
from hub.execution.acp.sign_in.keeper import SignIns
from hub.execution.acp.turn import AgentTurn
from hub.execution.acp.workplace import Workplace
from hub.execution.runner.errors import Failure, RunnerError
from hub.execution.runner.turns import (
    AgentStatus,
    LateTurn,
    Notice,
    OpenedSession,
    PermissionAnswer,
    SessionRequest,
    TurnEvent,
    TurnRequest,
)
from hub.sandbox.launcher import Launcher
from hub.settings.home import Home
from hub.settings.work import AgentSettings
from hub.store.blobs import Blobs

_RESERVED = 600
"""Seconds for which an opened session waits for its turn, however short `keep_warm` is."""
_ENDED_TURNS_KEPT = 600
"""Seconds for which the last events of a turn can still be fetched."""
_KEPT_FOR = 30
"""Seconds between looks at whether an agent that is past its time still has work to report on."""

log = logging.getLogger(__name__)


class AgentPool:
    def __init__(
        self, agents: Mapping[str, AgentSettings], launcher: Launcher, home: Home, blobs: Blobs, clock: Clock
    ) -> None:
        self._sign_ins = SignIns(home, clock)
        self._agents = {
            name: Agent(name, settings, launcher, home, self._sign_ins) for name, settings in agents.items()
        }
        self._home = home
        self._blobs = blobs
        self._clock = clock
        self._processes = Processes(clock)
        # A seat lasts while a call, a turn or its timer refers to it.
        self._seats: WeakValueDictionary[str, Seat] = WeakValueDictionary()
        self._idle: dict[str, dict[Seat, None]] = {name: {} for name in agents}
        """For each agent, longest idle first."""
        self._turns: dict[str, tuple[AgentSession, AgentTurn]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._closed = False
        self._notices = Notices()
        self._watches: dict[str, SessionWatch] = {}
        self._watching = Tasks()
        self._kept: dict[str, set[Seat]] = {name: set() for name in agents}
        """For each agent, those that stay only for their background work. There are at most `max_turns`."""

    async def start(self) -> None:
        """Starts no agent: the first session that needs one does."""
        await asyncio.to_thread(self._home.agent_homes.mkdir, mode=0o700, parents=True, exist_ok=True)
        await self._sign_ins.start()
        # This goes on while the channels connect.
        self._watching.start(import_sdk())

    async def close(self) -> None:
        self._closed = True
        await self._watching.close()
        for seat in list(self._seats.values()):
            self._wake(seat)
            if seat.conversation:
                await seat.conversation.note_clean_end()
        await self._processes.end_all()
        await self._sign_ins.close()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def statuses(self) -> tuple[AgentStatus, ...]:
        return tuple([await agent.status() for agent in self._agents.values()])

    async def open_session(self, request: SessionRequest, place: Workplace) -> OpenedSession:
        if not (agent := self._agents.get(request.agent)):
            advice = "add it to the settings, or choose another with `!agent`"
            raise RunnerError(Failure.AGENT_MISSING, f"There is no agent named {request.agent}: {advice}.")
        seat = self._seats.setdefault(request.session, Seat(request.session, self._processes, self._clock))
        async with seat.lock:
            if self._closed:
                raise agent.diagnosis.closed()
            self._wake(seat)
            try:
                opened = await seat.open(agent, request, place)
                await self._watch(seat, place)
                return opened
            finally:
                self._expire_in(seat, max(agent.settings.keep_warm, _RESERVED))

    async def close_session(self, session: str, forget: bool = False) -> None:
        seat = self._seats.setdefault(session, Seat(session, self._processes, self._clock))
        async with seat.lock:
            await self._vacate(seat, "The agent's session was closed")
            if forget:
                await asyncio.to_thread(homes.remove, homes.session_folder(self._home, session))

    async def next_notice(self) -> Notice:
        return await self._notices.next()

    def note_save(self, session: str) -> None:
        """What the session's folder holds now is being saved, and needs no late turn."""
        if watch := self._watches.get(session):
            watch.note_save()

    async def open_late_turn(self, session: str) -> LateTurn | None:
        if not (waiting := self._notices.first_turn(session)):
            return None
        conversation, turn = waiting
        return LateTurn(conversation.agent.name, await conversation.agent.sandboxed(), turn.is_visible)

    async def start_turn(self, request: TurnRequest) -> None:
        if request.turn in self._turns:
            return
        if request.prompt is None:
            self._start_late_turn(request)
            return
        seat = self._seats.get(request.session)
        conversation = seat.conversation if seat else None
        if not seat or not conversation or conversation.busy or conversation.id in conversation.process.abandoned:
            raise RunnerError(Failure.SESSION_LOST, "The agent's session is no longer open: send the message again.")
        self._wake(seat)
        turn = conversation.new_turn()
        self._notices.remove_turn(request.session, turn)
        self._turns[request.turn] = conversation, turn
        self._in_background(self._prompt(seat, conversation, turn, request))
        self._in_background(self._tidy_after(seat, conversation, turn, request.turn))

    async def turn_events(self, turn: str, after: int) -> tuple[TurnEvent, ...]:
        if turn not in self._turns:
            raise RunnerError(Failure.AGENT_DIED, "The agent's turn is no longer running: send the message again.")
        return await self._turns[turn][1].events.after(after)

    async def answer_permission(self, turn: str, request: str, answer: PermissionAnswer) -> None:
        if turn in self._turns:
            self._turns[turn][1].answer(request, answer)

    async def answer_question(self, turn: str, request: str, answers: tuple[QuestionAnswer, ...]) -> None:
        if turn in self._turns:
            self._turns[turn][1].take_answers(request, answers)

    async def stop_turn(self, turn: str) -> None:
        if turn in self._turns:
            conversation, running = self._turns[turn]
            await asyncio.shield(self._in_background(conversation.stop(running)))

    def _start_late_turn(self, request: TurnRequest) -> None:
        if not (waiting := self._notices.first_turn(request.session)):
            raise RunnerError(Failure.AGENT_DIED, "What the agent did after its turn was lost. Ask it to go on.")
        conversation, turn = waiting
        self._notices.remove_turn(request.session, turn)
        turn.is_followed = True
        self._turns[request.turn] = waiting
        seat = self._seats.setdefault(request.session, Seat(request.session, self._processes, self._clock))
        if seat.conversation is conversation:
            self._wake(seat)
        self._watching.start(end_when_silent(conversation, turn, self._clock))
        self._watching.start(self._tidy_after(seat, conversation, turn, request.turn))

    async def _watch(self, seat: Seat, place: Workplace) -> None:
        """Begins to watch the seat's conversation, if that is a new one."""
        conversation = seat.conversation
        earlier = self._watches.get(seat.session)
        if not conversation or (earlier and earlier.conversation is conversation):
            return
        await conversation.background.note_own_processes()
        agent = conversation.agent
        if agent.preset.plans_folder:
            home = homes.agent_home(self._home, agent.name, None if agent.settings.shared else seat.session)
            conversation.plans = home / agent.preset.plans_folder
        conversation.on_late_turn = partial(self._notices.add_turn, seat.session, conversation)
        watch = SessionWatch(seat.session, conversation, place.folder, place.is_shared, self._notices, self._clock)
        self._watches[seat.session] = watch
        self._watching.start(self._run_watch(seat.session, watch))

    async def _run_watch(self, session: str, watch: SessionWatch) -> None:
        await watch.run()
        if self._watches.get(session) is watch:
            del self._watches[session]

    async def _vacate(self, seat: Seat, cause: str) -> None:
        self._wake(seat)
        if watch := self._watches.get(seat.session):
            async with watch.ending(cause):
                await seat.vacate()
        else:
            await seat.vacate()

    async def _prompt(self, seat: Seat, conversation: AgentSession, turn: AgentTurn, request: TurnRequest) -> None:
        context = "\n\n".join(filter(None, (seat.preface, request.context)))
        text, seat.preface = await conversation.commands.arrange(context, request.prompt or "")
        blocks: list[Json] = [{"type": "text", "text": text}]
        for picture in request.pictures if conversation.process.can("promptCapabilities", "image") else ():
            try:
                data = base64.b64encode(await self._blobs.get(picture.blob)).decode()
            except (OSError, NightdeskError) as error:
                log.warning("A picture was left out of a prompt: %s", error)
            else:
                blocks.append({"type": "image", "mimeType": picture.media_type, "data": data})
        await conversation.prompt(turn, blocks)

    async def _tidy_after(self, seat: Seat, conversation: AgentSession, turn: AgentTurn, name: str) -> None:
        await turn.events.ended.wait()
        self._clock.call_later(_ENDED_TURNS_KEPT, lambda: self._turns.pop(name, None))
        if (watch := self._watches.get(seat.session)) and watch.conversation is conversation:
            watch.note_turn_end(turn.is_late)
        if seat.conversation is conversation and not conversation.busy and not seat.lock.locked():
            self._rest(seat, conversation)

    def _rest(self, seat: Seat, conversation: AgentSession) -> None:
        settings = conversation.agent.settings
        idle = self._idle[conversation.agent.name]
        if seat.expiry:
            return  # It has been opened again already.
        self._expire_in(seat, settings.keep_warm if conversation.usable else 0)
        if conversation.usable and not settings.shared:
            idle[seat] = None
            if len(idle) > settings.max_turns:
                self._expire_in(next(iter(idle)), 0)

    def _wake(self, seat: Seat) -> None:
        if seat.expiry:
            seat.expiry.cancel()
            seat.expiry = None
        for idle in self._idle.values():
            idle.pop(seat, None)
        for kept in self._kept.values():
            kept.discard(seat)

    def _keep_for_its_work(self, seat: Seat) -> bool:
        """Returns whether the agent stays on, past its time or the bound on idle ones."""
        watch = self._watches.get(seat.session)
        if not (watch and watch.expects_a_report):
            return False
        agent = watch.conversation.agent
        if len(self._kept[agent.name] - {seat}) >= agent.settings.max_turns:
            return False
        self._expire_in(seat, _KEPT_FOR)
        self._kept[agent.name].add(seat)
        return True

    def _expire_in(self, seat: Seat, seconds: float) -> None:
        async def expire() -> None:
            async with seat.lock:
                if seat.expiry is timer and not self._keep_for_its_work(seat):
                    await self._vacate(seat, "The idle agent was ended")

        self._wake(seat)
        if seat.conversation and not self._closed:
            timer = seat.expiry = self._clock.call_later(seconds, lambda: self._in_background(expire()))

    def _in_background(self, work: Coroutine[object, None, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task
