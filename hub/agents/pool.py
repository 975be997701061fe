"""The agents' side of a runner: sessions, their processes and their turns."""

import asyncio
import base64
import logging
from collections.abc import Coroutine, Mapping
from weakref import WeakValueDictionary

from hub.agents import homes
from hub.agents.conversation import Conversation
from hub.agents.launch import Agent
from hub.agents.loose import Json
from hub.agents.seats import Processes, Seat
from hub.agents.turn import Turn
from hub.agents.workplace import Workplace
from hub.core.clock import Clock
from hub.core.errors import NightdeskError
from hub.core.questions import Answer
from hub.runners.errors import Failure, RunnerError
from hub.runners.turns import AgentStatus, OpenedSession, PermissionAnswer, SessionRequest, TurnEvent, TurnRequest
from hub.sandbox.launcher import Launcher
from hub.settings.home import Home
from hub.settings.work import AgentSettings
from hub.store.blobs import Blobs

_RESERVED = 600
"""Seconds for which an opened session waits for its turn, however short `keep_warm` is."""
_ENDED_TURNS_KEPT = 600
"""Seconds for which the last events of a turn can still be fetched."""

log = logging.getLogger(__name__)


class AgentPool:
    def __init__(
        self, agents: Mapping[str, AgentSettings], launcher: Launcher, home: Home, blobs: Blobs, clock: Clock
    ) -> None:
        self._agents = {name: Agent(name, settings, launcher, home) for name, settings in agents.items()}
        self._home, self._blobs, self._clock = home, blobs, clock
        self._processes = Processes(clock)
        # A seat lasts while a call, a turn or its timer refers to it.
        self._seats: WeakValueDictionary[str, Seat] = WeakValueDictionary()
        self._idle: dict[str, dict[Seat, None]] = {name: {} for name in agents}
        """For each agent, longest idle first."""
        self._turns: dict[str, tuple[Conversation, Turn]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._closed = False

    async def start(self) -> None:
        """Starts no agent: the first session that needs one does."""
        await asyncio.to_thread(self._home.agent_homes.mkdir, mode=0o700, parents=True, exist_ok=True)

    async def close(self) -> None:
        self._closed = True
        for seat in list(self._seats.values()):
            self._wake(seat)
            if seat.conversation:
                await seat.conversation.note_clean_end()
        await self._processes.end_all()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def statuses(self) -> tuple[AgentStatus, ...]:
        return tuple([await agent.status() for agent in self._agents.values()])

    async def open_session(self, request: SessionRequest, place: Workplace) -> OpenedSession:
        if not (agent := self._agents.get(request.agent)):
            cure = "add it to the settings, or choose another with `!agent`"
            raise RunnerError(Failure.AGENT_MISSING, f"There is no agent named {request.agent}: {cure}.")
        seat = self._seats.setdefault(request.session, Seat(request.session, self._processes, self._clock))
        async with seat.lock:
            if self._closed:
                raise agent.diagnosis.closed()
            self._wake(seat)
            try:
                return await seat.open(agent, request, place)
            finally:
                self._expire_in(seat, max(agent.settings.keep_warm, _RESERVED))

    async def close_session(self, session: str, forget: bool = False) -> None:
        seat = self._seats.setdefault(session, Seat(session, self._processes, self._clock))
        async with seat.lock:
            self._wake(seat)
            await seat.vacate()
            if forget:
                await asyncio.to_thread(homes.remove, homes.session_folder(self._home, session))

    async def start_turn(self, request: TurnRequest) -> None:
        if request.turn in self._turns:
            return
        seat = self._seats.get(request.session)
        conversation = seat.conversation if seat else None
        if not seat or not conversation or conversation.busy or conversation.id in conversation.process.abandoned:
            raise RunnerError(Failure.SESSION_LOST, "The agent's session is no longer open: send the message again.")
        self._wake(seat)
        turn = conversation.new_turn()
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

    async def answer_question(self, turn: str, request: str, answers: tuple[Answer, ...]) -> None:
        if turn in self._turns:
            self._turns[turn][1].take_answers(request, answers)

    async def stop_turn(self, turn: str) -> None:
        if turn in self._turns:
            conversation, running = self._turns[turn]
            await asyncio.shield(self._in_background(conversation.stop(running)))

    async def _prompt(self, seat: Seat, conversation: Conversation, turn: Turn, request: TurnRequest) -> None:
        texts, seat.preface = filter(None, (seat.preface, request.prompt)), ""
        blocks: list[Json] = [{"type": "text", "text": "\n\n".join(texts)}]
        for picture in request.pictures if conversation.process.can("promptCapabilities", "image") else ():
            try:
                data = base64.b64encode(await self._blobs.get(picture.blob)).decode()
            except (OSError, NightdeskError) as error:
                log.warning("A picture was left out of a prompt: %s", error)
            else:
                blocks.append({"type": "image", "mimeType": picture.media_type, "data": data})
        await conversation.prompt(turn, blocks)

    async def _tidy_after(self, seat: Seat, conversation: Conversation, turn: Turn, name: str) -> None:
        await turn.events.ended.wait()
        self._clock.call_later(_ENDED_TURNS_KEPT, lambda: self._turns.pop(name, None))
        if seat.conversation is conversation and conversation.turn is turn and not seat.lock.locked():
            self._rest(seat, conversation)

    def _rest(self, seat: Seat, conversation: Conversation) -> None:
        settings, idle = conversation.agent.settings, self._idle[conversation.agent.name]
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

    def _expire_in(self, seat: Seat, seconds: float) -> None:
        async def expire() -> None:
            async with seat.lock:
                if seat.expiry is timer:
                    self._wake(seat)
                    await seat.vacate()

        self._wake(seat)
        if seat.conversation and not self._closed:
            timer = seat.expiry = self._clock.call_later(seconds, lambda: self._in_background(expire()))

    def _in_background(self, work: Coroutine[object, None, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task
