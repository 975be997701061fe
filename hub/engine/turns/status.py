"""`!status`: this session, and the health of the hub."""

from collections.abc import Mapping

from hub.core.clock import Clock
from hub.core.durations import format_duration
from hub.core.markup import code_span, counted, literal
from hub.core.turns import UNFINISHED, Asker, TurnStatus
from hub.engine.outbox.connection import ChannelConnection
from hub.engine.turns.prompter import NO_AGENT
from hub.engine.turns.sessions import Sessions
from hub.execution.runner.protocol import Runner
from hub.store.models import Session, Turn


class StatusCommand:
    """Handles `!status`."""

    def __init__(
        self, sessions: Sessions, runner: Runner, links: Mapping[str, ChannelConnection], clock: Clock
    ) -> None:
        self._sessions = sessions
        self._runner = runner
        self._links = links
        self._clock = clock

    async def show(self, asker: Asker, arguments: str) -> str:
        session = await self._sessions.current(asker.address)
        lines = await self._describe(session) if session else ["There is no session here yet."]
        lines.append(f"The hub has {counted(await Turn.filter(status=TurnStatus.RUNNING).count(), 'turn')} running.")
        agents = await self._runner.agents()
        for agent in agents:
            if problem := agent.problem or agent.warning:
                lines.append(f"- Agent `{agent.name}`: {problem}")
        for name, link in self._links.items():
            if link.problem:
                lines.append(f"- Channel `{name}`: {literal(link.problem)}")
        if not agents:
            lines.append(NO_AGENT)
        return "\n".join(lines)

    async def _describe(self, session: Session) -> list[str]:
        checkout = session.checkout
        agent = self._sessions.agent_of(session)
        branch = f", on {code_span(checkout.branch)}" if checkout.branch else ""
        with_agent = f" with `{agent}`" if agent else ""
        lines = [f"Session `{session.id}` in `{checkout.workspace}`{with_agent}{branch}."]
        turns = await Turn.filter(session=session, status__in=UNFINISHED).order_by("-attempt", "id")
        if turns and (started := turns[0].started_at):
            elapsed = format_duration((self._clock.now() - started).total_seconds())
            lines.append(f"Working for {elapsed}, with {len(turns) - 1} queued.")
        elif turns:
            lines.append(f"Waiting for a free agent, with {len(turns)} queued.")
        elif last := await Turn.filter(session=session).order_by("-id").first():
            lines.append(f"Idle. The last turn {last.status}. {last.detail}".strip())
        return lines
