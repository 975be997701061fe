"""The turns that fix an open pull request. Each is an ordinary turn, followed by one that publishes."""

from dataclasses import replace

from hub.core.markup import code_span
from hub.engine.engine import Engine
from hub.engine.turns.outcome import COMPLETED, Outcome
from hub.engine.turns.run import TurnRun
from hub.features.pull_requests.forges import Forges
from hub.features.pull_requests.models import PullRequest
from hub.features.pull_requests.publishing import PUBLISH
from hub.store.models import CheckoutRow

FIX = "pull request fix"
CATCH_UP = "pull request sync"


class Fixer:
    def __init__(self, engine: Engine, forges: Forges) -> None:
        self._engine = engine
        self._forges = forges
        engine.turn_extensions.handlers |= {FIX: self._fix, CATCH_UP: self._catch_up}

    async def _fix(self, run: TurnRun) -> Outcome:
        """Its data has the `tree` from before, so that work which nobody asked to push starts no push."""
        outcome = await self._engine.prompter.perform(run)
        if not run.snapshot or run.snapshot.tree == run.turn.data["tree"]:
            run.message.note("This changed no file, so nothing was pushed." if run.snapshot else "Nothing was pushed.")
        elif outcome.completed:
            self._then_publish(run, "Deal with reviews and checks")
        else:
            run.message.note("Nothing was pushed. `!pr` pushes the work as it stands.")
        return outcome

    async def _catch_up(self, run: TurnRun) -> Outcome:
        checkout = run.session.checkout
        row = await PullRequest.get(checkout=run.session.checkout_id)
        pull = await (await self._forges.require(run.workspace)).get(row.number)
        # The workspace's base may be a local branch that nobody has pulled.
        checkout.start = await self._forges.tracking(run.workspace, pull.base)
        await CheckoutRow.filter(id=checkout.id).update(start=checkout.start)
        await self._engine.prompter.prepare(run)
        result = await self._engine.checkouts.sync(checkout)
        outcome = COMPLETED
        if result.conflicts:
            request = (
                f"{result.base} was merged into your checkout, and left a conflict in: {', '.join(result.conflicts)}. "
                "Resolve it so that both sides keep working, and leave no conflict markers."
            )
            outcome = await self._engine.prompter.prompt(run, request, again=run.turn.attempt > 1)
        else:
            run.message.say(f"Merged {code_span(result.base)}.")
        if outcome.completed:
            self._then_publish(run, f"Merge {result.base}")
        return outcome

    def _then_publish(self, run: TurnRun, commit_message: str) -> None:
        async def submit() -> None:
            if not run.stopped_as:
                asker = replace(run.turn.asker, key=f"{run.turn.key}:publish")
                data = {"fix": commit_message}
                await self._engine.queue.submit(run.session, asker, "!pr", kind=PUBLISH, data=data, urgent=True)

        run.on_commit.append(submit)
