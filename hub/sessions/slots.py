"""The bound on turns that one agent runs at once."""

import asyncio
from collections.abc import Mapping

from hub.settings.work import AgentSettings

Semaphores = Mapping[str, asyncio.Semaphore]


def semaphores_for(agents: Mapping[str, AgentSettings]) -> Semaphores:
    return {name: asyncio.Semaphore(agent.max_turns) for name, agent in agents.items()}


class Slot:
    """A turn's place with one agent. It never holds two, so turns that swap agents cannot deadlock."""

    def __init__(self, semaphores: Semaphores) -> None:
        self._semaphores = semaphores
        self._agent: str | None = None

    def must_wait_for(self, agent: str | None) -> bool:
        places = self._semaphores.get(agent) if agent and agent != self._agent else None
        return places is not None and places.locked()

    async def take(self, agent: str | None) -> None:
        if agent != self._agent:
            self.release()
            if agent is not None and agent in self._semaphores:
                await self._semaphores[agent].acquire()
                self._agent = agent

    def release(self) -> None:
        if self._agent is not None:
            self._semaphores[self._agent].release()
            self._agent = None
