"""Gets a request answered: by the session's agent, in a fresh session if need be, or by its fallback."""

import uuid
from collections.abc import Callable, Sequence

from hub.core.clock import Clock
from hub.core.markup import code_span, counted
from hub.core.redaction import Redactor
from hub.engine.outbox.layout import shows_nothing
from hub.engine.turns.attachments import Attachments
from hub.engine.turns.checkouts import Checkouts, as_checkout
from hub.engine.turns.context import build_context
from hub.engine.turns.directory import Sessions
from hub.engine.turns.exchange import Exchange
from hub.engine.turns.outcome import COMPLETED, Outcome, failed, stopped
from hub.engine.turns.run import TurnExtensions, TurnRun
from hub.engine.turns.saves import Saves
from hub.execution.runner.errors import Failure, RunnerError
from hub.execution.runner.protocol import Runner
from hub.execution.runner.turns import Ending, PromptImage, SessionRequest, ToolServer, TurnEnded, TurnRequest
from hub.settings.schema import Settings

NO_AGENT = (
    "No coding agent is installed: get one, for example with `npm install -g @agentclientprotocol/claude-agent-acp`, "
    "or name yours under `[agents]` in config.toml, and restart the hub."
)
UNAVAILABLE = (Failure.RATE_LIMITED, Failure.OUTAGE)
_REST = 600
"""Seconds for which an agent that is out of quota is passed over, where it has a fallback."""
_FRESH_START = {
    Failure.CONTEXT_FULL: "The agent's context was full, so it went on in a fresh session with a hand-over.",
    Failure.SESSION_LOST: "The agent could not continue its session, so it went on in a fresh one with a hand-over.",
}


class Prompter:
    def __init__(
        self,
        runner: Runner,
        sessions: Sessions,
        checkouts: Checkouts,
        saves: Saves,
        attachments: Attachments,
        turn_extensions: TurnExtensions,
        tool_server_for: Callable[[TurnRun], ToolServer],
        settings: Settings,
        redactor: Redactor,
        clock: Clock,
    ) -> None:
        self._runner = runner
        self._sessions = sessions
        self._checkouts = checkouts
        self._turn_extensions = turn_extensions
        self._tool_server_for = tool_server_for
        self._settings = settings
        self._redactor = redactor
        self._clock = clock
        self._attachments = attachments
        self._saves = saves
        self._resting_until: dict[str, float] = {}

    async def perform(self, run: TurnRun) -> Outcome:
        """An ordinary turn."""
        tree_before = run.session.checkout.tree
        outcome = await self.prompt(run, run.turn.prompt, await self._attachments.pictures(run), run.turn.attempt > 1)
        if outcome.completed and shows_nothing(run.message.text):
            run.message.note("The agent gave no answer.")
        return await self.review(run, outcome, tree_before)

    async def review(self, run: TurnRun, outcome: Outcome, tree_before: str | None) -> Outcome:
        """Has the saved work judged, if the agent calls it done, and says what has changed."""
        for review in self._turn_extensions.reviews:
            if outcome.completed:
                outcome = await review(run)
        if run.snapshot and run.snapshot.changed and run.snapshot.tree != tree_before:
            files = counted(len(run.snapshot.changed), "changed file")
            run.message.note(f"{files} on {code_span(run.session.checkout.branch or '')}. `!diff` shows them.")
        return outcome

    async def prompt(
        self, run: TurnRun, request: str, pictures: Sequence[PromptImage] = (), again: bool = False
    ) -> Outcome:
        """Streams the answer into the turn's message, and saves the work. `again` follows an interruption."""
        if not (agent := self._sessions.agent_of(run.session)):
            return failed(Failure.AGENT_MISSING, NO_AGENT)
        await self._turn_extensions.guard(run)
        await self.prepare(run)
        await self._saves.before_agent(run)
        if run.message.length:
            run.message.say("\n\n")
        said_before = run.message.length
        agents = self._candidates(agent)
        started_afresh = False
        while True:
            price = self._settings.agents[agents[0]].price
            exchange = Exchange(run, self._runner, self._turn_extensions, price, self._redactor, self._clock)
            ended = await self._ask(run, exchange, agents[0], request, tuple(pictures), again)
            if ended.failure in _FRESH_START:
                await self._remember(run, None, None)
            if ended.failure in UNAVAILABLE:
                self._resting_until[agents[0]] = self._clock.monotonic() + _REST
            if ended.failure in _FRESH_START and not started_afresh:
                started_afresh = True
                run.message.note(_FRESH_START[ended.failure])
            elif ended.failure in UNAVAILABLE and len(agents) > 1:
                agents.pop(0)
            else:
                break
            run.message.take_back(said_before)
            again = True
        if agents[0] != agent:
            run.message.note(f"`{agent}` is rate-limited or unavailable, so `{agents[0]}` took over.")
        await self.save(run)
        return outcome_of(ended, exchange.was_denied)

    async def prepare(self, run: TurnRun) -> None:
        if not run.session.agent_session:
            run.message.doing("Getting ready")
        with run.slot.setting_up():
            await self._saves.save_overdue(run.session.checkout)
            notes = await self._checkouts.prepare(run.session.checkout)
        for note in notes:
            run.message.note(note)

    async def save(self, run: TurnRun) -> None:
        await self._saves.save(run, during_turn=run.slot.is_prompting)

    def _candidates(self, agent: str) -> list[str]:
        chain = [agent]
        while (fallback := self._settings.agents[chain[-1]].fallback) and fallback not in chain:
            chain.append(fallback)
        return [name for name in chain if self._resting_until.get(name, 0) <= self._clock.monotonic()] or chain

    async def _ask(
        self, run: TurnRun, exchange: Exchange, agent: str, request: str, pictures: tuple[PromptImage, ...], again: bool
    ) -> TurnEnded:
        session = run.session
        await run.slot.take(agent)
        run.turn.agent = agent
        resume = session.agent_session if session.agent_session_owner == agent else None
        tools = None if self._turn_extensions.withholds_tools(session) else self._tool_server_for(run)
        try:
            opened = await self._runner.open_session(
                SessionRequest(session.id, agent, as_checkout(session.checkout), resume, tools)
            )
            if resume and not opened.remembers:
                run.message.note(_FRESH_START[Failure.SESSION_LOST])
            if not opened.remembers and not opened.sandboxed and self._settings.agents[agent].sandbox == "auto":
                run.message.note(f"⚠️ {next(s.warning for s in await self._runner.agents() if s.name == agent)}")
            run.sandboxed = opened.sandboxed
            run.unsaved = True
            context = await build_context(run, self._turn_extensions.context, not opened.remembers, again)
            await self._remember(run, agent, opened.agent_session)
            await run.count_recovery()
            run.message.doing("Working")
            with run.slot.prompting():
                ended = await exchange.follow(TurnRequest(uuid.uuid4().hex, session.id, request, pictures, context))
        except RunnerError as error:
            return TurnEnded(0, Ending.FAILED, error.failure, str(error))
        if ended.failure and not opened.remembers and not exchange.was_taken_up:
            # The agent may not have kept this prompt, which held the hand-over. So the next one holds it again.
            await self._remember(run, None, None)
        return ended

    async def _remember(self, run: TurnRun, agent: str | None, agent_session: str | None) -> None:
        session = run.session
        if (session.agent_session_owner, session.agent_session) != (agent, agent_session):
            session.agent_session_owner = agent
            session.agent_session = agent_session
            await session.save(update_fields=["agent_session_owner", "agent_session"])


def outcome_of(ended: TurnEnded, was_denied: bool) -> Outcome:
    match ended.ending:
        case Ending.FINISHED:
            return COMPLETED
        case Ending.STOPPED:
            cause = "after a tool call was denied" if was_denied else "before it had finished"
            return stopped(ended.ending, f"The agent stopped {cause}. Tell it how to go on.")
        case Ending.REFUSED:
            return failed(
                ended.ending, "The agent refused this request. Put it another way, or start over with `!new`."
            )
        case Ending.CUT_SHORT:
            return stopped(ended.ending, "The agent reached its own limit before it had finished. Ask it to go on.")
        case Ending.FAILED:
            return failed(ended.failure or Failure.AGENT_ERROR, ended.detail)
