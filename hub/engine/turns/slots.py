"""The bound on the turns that one agent works on at once (`max_turns`). A turn that waits does not count."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager, nullcontext

from hub.core.clock import Clock
from hub.engine.turns.message import TurnMessage
from hub.settings.work import AgentSettings

SLOW_SETUP = 2
"""Seconds after which a set-up frees its place. Most take no time, and their turns keep their order."""
MOST_SETUPS_WITHOUT_A_PLACE = 8
"""Further ones keep their places, or a burst of requests would start all its installs at once."""


class AgentSlots:
    """One agent's places, and the turns that are queued for one."""

    def __init__(self, size: int) -> None:
        self._size = size
        self.holders: set[Slot] = set()
        self.slow_setups: set[Slot] = set()
        self._returning: dict[Slot, None] = {}
        self._new: dict[Slot, None] = {}

    @property
    def is_full(self) -> bool:
        return len(self.holders) >= self._size

    def request(self, slot: "Slot", is_returning: bool) -> None:
        """Work that has begun goes before work that has not."""
        queue = self._returning if is_returning else self._new
        queue[slot] = None
        self._fill()

    def leave(self, slot: "Slot") -> None:
        """Takes the turn off its place, or out of the queue."""
        self._returning.pop(slot, None)
        self._new.pop(slot, None)
        self.holders.discard(slot)
        self._fill()

    def admit(self, slot: "Slot") -> None:
        """Gives the turn a place, even if none is free."""
        self._returning.pop(slot, None)
        self._new.pop(slot, None)
        self.holders.add(slot)
        slot.out_of_queue.set()

    def _fill(self) -> None:
        while not self.is_full and (queue := self._returning or self._new):
            self.admit(next(iter(queue)))


def places_for(agents: Mapping[str, AgentSettings]) -> dict[str, AgentSlots]:
    return {name: AgentSlots(agent.max_turns) for name, agent in agents.items()}


class Slot:
    """A turn's place with one agent. It never holds two, so turns that swap agents cannot deadlock."""

    def __init__(self, places: Mapping[str, AgentSlots], message: TurnMessage, clock: Clock) -> None:
        self._places_by_agent = places
        self._message = message
        self._clock = clock
        self._places: AgentSlots | None = None
        self._has_begun = False
        self.is_prompting = False
        self._waits = 0
        self.out_of_queue = asyncio.Event()
        self.out_of_queue.set()
        self.pause_time_budget: Callable[[], AbstractContextManager[None]] = nullcontext
        """Entered while a turn that has begun is queued for a place."""
        self.on_waiting: Callable[[], None] = lambda: None
        """Called when `is_waiting` may have become true."""

    @property
    def is_waiting(self) -> bool:
        """Whether the turn is inside `waiting` with no place, or is queued for one."""
        return not self._has_place and (self._waits > 0 or not self.out_of_queue.is_set())

    def must_wait_for(self, agent: str | None) -> bool:
        places = self._places_by_agent.get(agent or "")
        return places is not None and places.is_full and self not in places.holders

    async def take(self, agent: str | None) -> None:
        places = self._places_by_agent.get(agent or "")
        if places is not self._places:
            self.release()
            self._places = places
        await self._acquire()
        self._has_begun = True

    def release(self) -> None:
        if self._places:
            self._places.leave(self)
        self.out_of_queue.set()

    @asynccontextmanager
    async def waiting(self) -> AsyncIterator[None]:
        """Frees the place while the turn waits for a person, the gate or other turns. Several may be open at once.

        If the agent is in the middle of a prompt, leaving the block waits for a place, since the agent then goes on.
        """
        try:
            try:
                with self._open_wait():
                    yield
            except Exception:
                await self._resume()
                raise
            await self._resume()
        except asyncio.CancelledError:
            # An agent that gives up on a call goes on by itself. It cannot be held back, but it counts.
            if self.is_prompting and self._places:
                self._places.admit(self)
            raise

    def release_if_waiting(self) -> None:
        """For when one of the agent's calls has ended, and another may still wait."""
        if self._waits:
            if self._has_place:
                self.release()
            self.on_waiting()

    @contextmanager
    def prompting(self) -> Iterator[None]:
        """Marks the time in which the agent has a prompt."""
        self.is_prompting = True
        try:
            yield
        finally:
            self.is_prompting = False
            if not self._has_place:
                self.release()

    @contextmanager
    def setting_up(self) -> Iterator[None]:
        """Frees the place if the block is slow. The next prompt takes one again."""
        places = self._places

        def free_place() -> None:
            if places and len(places.slow_setups) < MOST_SETUPS_WITHOUT_A_PLACE:
                places.slow_setups.add(self)
                self.release()

        timer = self._clock.call_later(SLOW_SETUP, free_place)
        try:
            yield
        finally:
            timer.cancel()
            if places:
                places.slow_setups.discard(self)

    @property
    def _has_place(self) -> bool:
        return self._places is not None and self in self._places.holders

    @contextmanager
    def _open_wait(self) -> Iterator[None]:
        self._waits += 1
        self.release_if_waiting()
        try:
            yield
        finally:
            self._waits -= 1

    async def _resume(self) -> None:
        if self.is_prompting:
            await self._acquire()

    async def _acquire(self) -> None:
        if self._places is None or self._has_place:
            return
        self.out_of_queue.clear()
        self._places.request(self, self._has_begun)
        if self.out_of_queue.is_set():
            return
        if self._has_begun:
            self._message.doing("Waiting for a free agent")
        self.on_waiting()
        with self.pause_time_budget():
            await self.out_of_queue.wait()
        if self._has_begun:
            self._message.doing("Working")
