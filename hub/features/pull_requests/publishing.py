"""The turn that commits what is left, has it judged, pushes it, and opens or updates its pull request."""

from dataclasses import replace

from hub.core.markup import code_span, literal, shorten
from hub.engine.engine import Engine
from hub.engine.turns.checkouts import as_checkout
from hub.engine.turns.outcome import COMPLETED, Outcome, failed, stopped
from hub.engine.turns.run import TurnRun
from hub.execution.runner.checkouts import Snapshot
from hub.features.pull_requests.forge import STATUS_NAME, Forge, ForgeError, Pull, PullState
from hub.features.pull_requests.forges import Forges
from hub.features.pull_requests.models import PullRequest
from hub.features.pull_requests.proposing import Proposer, Statement, last_verdict
from hub.features.pull_requests.story import Story, story_of
from hub.features.verdicts.api import Judgement, ProofRequest, Verdicts, listing
from hub.proof.report import Verdict
from hub.store.transactions import atomic

PUBLISH = "publish"
"""With a commit message as `fix` in its data, the hub began it, and work that does not pass is not pushed."""
_MERGES = 3
_NOT_PROVEN = "This is not proven, so it was not pushed. `!pr` pushes it anyway, as a draft."
_FOREIGN = "This work holds code from a fork, so it is not pushed: your CI would run it with the repository's secrets."


class Publisher:
    def __init__(self, engine: Engine, verdicts: Verdicts, forges: Forges, proposer: Proposer) -> None:
        self._engine = engine
        self._verdicts = verdicts
        self._forges = forges
        self._proposer = proposer
        engine.turn_extensions.handlers[PUBLISH] = self._publish

    async def _publish(self, run: TurnRun) -> Outcome:
        checkout = run.session.checkout
        if checkout.foreign:
            return stopped(PUBLISH, _FOREIGN)
        if not (remote := await self._forges.remote(run.workspace)):
            return failed(PUBLISH, f"`{run.workspace}` is not a git repository with a remote, so nothing was pushed.")
        forge = await self._forges.of(run.workspace)
        row = await PullRequest.get_or_none(checkout=checkout.id)
        if refusal := await _too_late(run, forge, row):
            return refusal
        await self._engine.prompter.prepare(run)
        story = await story_of(self._engine, checkout.id, run.turn.asker)
        title = self._engine.redactor.mask(run.turn.data.get("title") or story.title or checkout.branch or "")
        pushed = await self._push(run, replace(story, title=shorten(title, 70)), forge, row)
        if isinstance(pushed, Outcome):
            return pushed
        statement, base = pushed
        said = f"Pushed {code_span(checkout.branch or '')} to {code_span(remote.name)}."
        if not forge:
            doubt = f" The work is not proven, because {literal(statement.doubt)}." if statement.doubt else ""
            run.message.say(f"{said} That is not on GitHub, so open the pull request there yourself.{doubt}")
            return COMPLETED
        try:
            pull = await self._propose(run, forge, statement, base, row)
        except ForgeError as error:
            return failed(PUBLISH, f"{said} Its pull request is missing or behind. {error} `!pr` tries again.")
        if pull.state is not PullState.OPEN and pull.head != statement.commit:
            await PullRequest.filter(checkout=checkout.id).update(tree="")
            return stopped(PUBLISH, f"{said} Pull request #{pull.number} was {pull.state} just before, without it.")
        done = f"{'Updated' if row and row.number == pull.number else 'Opened'} pull request #{pull.number}: {pull.url}"
        try:
            await self._proposer.set_status(forge, checkout.id, statement)
        except ForgeError as error:
            run.message.say(done)
            return failed(PUBLISH, f"Its status `{STATUS_NAME}` is not set. {error} The hub keeps trying.")
        run.message.say(f"{done}\n{statement.standing(pull)}")
        return COMPLETED

    async def _push(
        self, run: TurnRun, story: Story, forge: Forge | None, row: PullRequest | None
    ) -> tuple[Statement, str] | Outcome:
        """Gives what was pushed and the branch that it is meant for, or else why nothing was."""
        engine = self._engine
        checkout = run.session.checkout
        fix = run.turn.data.get("fix")
        tree = None
        for _ in range(_MERGES):
            run.snapshot = snapshot = await engine.checkouts.save(checkout, fix or story.title)
            if not (snapshot and (snapshot.changed or row)):
                return stopped(PUBLISH, "Nothing has changed here, so there is nothing to push.")
            # A merge that only takes back undone work changes no file.
            if tree and tree != snapshot.tree:
                run.message.note("The remote's branch had other commits. They were merged in first.")
            tree = snapshot.tree
            earlier = await _reusable_verdict(checkout.id, snapshot)
            new = None if earlier else await self._prove(run)
            judgement = earlier or new
            needs_merge = False
            try:
                if fix and judgement and judgement.verdict is not Verdict.PASSED:
                    return stopped(PUBLISH, _NOT_PROVEN)
                # Proving can take minutes.
                if refusal := await _too_late(run, forge, row):
                    return refusal
                run.message.doing("Pushing")
                pushed = await engine.runner.push(as_checkout(checkout), snapshot.commit)
                needs_merge = bool(pushed.theirs)
            finally:
                # The verdict is posted even if the push fails, but not if a merge is about to replace its tree.
                if new and not needs_merge:
                    self._verdicts.post_draft(run, new)
            if not pushed.theirs:
                behind = PullRequest.filter(checkout=checkout.id, is_open=True)
                await behind.update(pushed=snapshot.commit, tree=snapshot.tree, stated_at=None)
                return Statement(story, judgement, snapshot.commit), pushed.base
            if conflicts := await engine.runner.merge(as_checkout(checkout), pushed.theirs):
                detail = f"The remote's branch has other commits, which conflict with this in {listing(conflicts)}."
                return failed(PUBLISH, f"{detail} Nothing was pushed. Ask the agent to resolve it, and then `!pr`.")
        return failed(PUBLISH, "Someone keeps pushing to the branch, so nothing was pushed. Try `!pr` again.")

    async def _prove(self, run: TurnRun) -> Judgement | None:
        """A new verdict that is not posted yet, or None where the workspace has no checks."""
        if not await self._verdicts.has_checks(run):
            return None
        result = await self._verdicts.prove(run, ProofRequest(is_commit_final=True))
        return await self._verdicts.draft(run, result)

    async def _propose(
        self, run: TurnRun, forge: Forge, statement: Statement, base: str, row: PullRequest | None
    ) -> Pull:
        checkout = run.session.checkout
        body = self._proposer.body(statement)
        draft = bool(statement.doubt)
        if row and row.is_open:
            pull = await forge.update(row.number, body, draft)
        else:
            pull = await forge.propose(checkout.branch or "", base, statement.story.title, body, draft)
        await self._remember(run, pull, statement.commit)
        return pull

    @atomic
    async def _remember(self, run: TurnRun, pull: Pull, commit: str) -> None:
        checkout = run.session.checkout
        values = {"session": run.session.id, "number": pull.number, "url": pull.url, "is_open": True}
        values |= {"pushed": commit, "tree": checkout.tree, "stated_at": None}
        if "fix" not in run.turn.data:
            # A person has looked, so the rounds begin anew.
            values["rounds"] = 0
        if not await PullRequest.filter(checkout=checkout.id).update(**values):
            row = PullRequest(checkout=checkout.id, workspace=run.workspace, asker=run.turn.asker)
            await row.update_from_dict(values).save()


async def _reusable_verdict(checkout_id: str, snapshot: Snapshot) -> Judgement | None:
    """The last verdict on this very tree, unless running the checks again could give another one."""
    last = await last_verdict(checkout_id, snapshot.tree)
    if not last or last.void or last.accepted_by or last.verdict is Verdict.BLOCKED:
        return None
    return last


async def _too_late(run: TurnRun, forge: Forge | None, row: PullRequest | None) -> Outcome | None:
    """Only a person who has been told of a pull request's end, and has more to propose, gets another."""
    if not (forge and row):
        return None
    pull = await forge.get(row.number)
    is_all_in = pull.state is PullState.MERGED and run.session.checkout.tree == row.tree
    if pull.state is not PullState.OPEN and (row.is_open or "fix" in run.turn.data or is_all_in):
        return stopped(PUBLISH, f"Pull request #{pull.number} is already {pull.state}, so nothing was pushed.")
    return None
