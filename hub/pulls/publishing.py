"""The turn that commits what is left, has it judged, pushes it, and opens or updates its pull request."""

from contextlib import suppress

from hub.core.abilities import Links
from hub.core.channel import ChannelError
from hub.core.markup import code_span, literal, shorten
from hub.core.turns import Audience, TurnStatus
from hub.proof.report import Verdict
from hub.pulls.description import Story, describe, why_draft
from hub.pulls.forge import Forge, ForgeError, Pull
from hub.pulls.forges import Forges
from hub.road import Road
from hub.runners.checkouts import Snapshot
from hub.sessions.checkouts import as_checkout
from hub.sessions.outcome import COMPLETED, Outcome, failed, stopped
from hub.sessions.run import PROMPT, TurnRun
from hub.store.models import Campaign, Judgement, Phase, PullRequest, Turn
from hub.store.models.campaigns import PhaseStatus
from hub.store.transactions import atomic
from hub.verification.feature import Verification
from hub.verification.wording import listing

PUBLISH = "publish"
"""With `fix` in its data, the hub began it, and work that does not pass is not pushed."""
_MERGES = 3


class Publisher:
    def __init__(self, road: Road, verification: Verification, forges: Forges) -> None:
        self._road, self._judge, self._terms, self._forges = road, verification.judge, verification.terms, forges
        road.plugs.performers[PUBLISH] = self._publish

    async def _publish(self, run: TurnRun) -> Outcome:
        road, checkout = self._road, run.session.checkout
        await road.prompter.prepare(run)
        if not (checkout.branch and (remote := await self._forges.remote(run.workspace))):
            return failed(
                PUBLISH, f"`{run.workspace}` has no git remote, or no branches of its own, so nothing was pushed."
            )
        known = await PullRequest.get_or_none(checkout=checkout.id, is_open=True)
        story = await self._story(run)
        message = run.turn.data.get("fix") or story.title
        for _ in range(_MERGES):
            run.snapshot = snapshot = await road.checkouts.save(checkout, message)
            if not (snapshot and (snapshot.changed or known)):
                return stopped(PUBLISH, "Nothing has changed here, so there is nothing to push.")
            judgement = await self._judgement(run, snapshot)
            if "fix" in run.turn.data and judgement and judgement.verdict is not Verdict.PASSED:
                return stopped(
                    PUBLISH, "The fix is not proven, so it was not pushed. `!pr` pushes it anyway, as a draft."
                )
            run.message.doing("Pushing")
            if not (pushed := await road.runner.push(as_checkout(checkout), snapshot.commit)).theirs:
                break
            run.on_commit.clear()
            if conflicts := await road.runner.merge(as_checkout(checkout), str(pushed.theirs)):
                detail = f"Someone else has pushed to the branch, and that conflicts in {listing(conflicts)}."
                return failed(PUBLISH, f"{detail} Nothing was pushed. Ask the agent to resolve it, and then `!pr`.")
            run.message.note("Someone else had pushed to the branch. Their commits were merged in first.")
        else:
            return failed(PUBLISH, "Someone keeps pushing to the branch, so nothing was pushed. Try `!pr` again.")
        said = f"Pushed {code_span(checkout.branch)} to {code_span(remote.name)}."
        if not (forge := await self._forges.of(run.workspace)):
            run.message.say(
                f"{said} That is not a GitHub repository that the hub knows, so open the pull request there."
            )
            return COMPLETED
        try:
            pull = await self._propose(run, forge, story, judgement, snapshot, pushed.base)
        except ForgeError as error:
            return failed(
                PUBLISH, f"{said} Its pull request is not up to date: {literal(str(error))} `!pr` tries again."
            )
        why = why_draft(story, judgement)
        state = f"It is a draft, because {literal(why)}." if why else "It carries the hub's proof."
        lag = " GitHub would not change its draft state, so do that there." if pull.is_draft != bool(why) else ""
        run.message.say(f"{'Updated' if known else 'Opened'} pull request #{pull.number}: {pull.url}\n{state}{lag}")
        return COMPLETED

    async def _judgement(self, run: TurnRun, snapshot: Snapshot) -> Judgement | None:
        """Of this very tree. None where the workspace has no checks."""
        checkout = run.session.checkout
        last = await Judgement.filter(checkout=checkout.id).order_by("-at").first()
        if (
            last
            and last.tree == snapshot.tree
            and not (last.void or last.accepted_by or last.verdict is Verdict.BLOCKED)
        ):
            return last
        if not (trusted := await self._terms.trusted_file(checkout)):
            return None
        run.message.doing("Checking the work")
        case = await self._judge.case_for(run, trusted)
        return await self._judge.post(run, case, await self._judge.examine(run, case))

    async def _propose(
        self, run: TurnRun, forge: Forge, story: Story, judgement: Judgement | None, snapshot: Snapshot, base: str
    ) -> Pull:
        mask, why = self._road.redactor.mask, why_draft(story, judgement)
        public_url = self._road.settings.server.public_url
        report = f"{public_url.rstrip('/')}/#/verdicts/{judgement.id}" if public_url and judgement else None
        body = mask(describe(story, judgement, await self._thread(run), report))
        pull = await forge.propose(run.session.checkout.branch or "", base, mask(story.title), body, draft=bool(why))
        await self._remember(run, pull, snapshot.commit)
        verdict = judgement.verdict if judgement and not story.unproven else Verdict.UNKNOWN
        words = f"Not proven: {why}" if why else f"Passed on the tree {snapshot.tree[:12]}"
        await forge.set_status(snapshot.commit, verdict, mask(words), report)
        return pull

    @atomic
    async def _remember(self, run: TurnRun, pull: Pull, commit: str) -> None:
        row = await PullRequest.get_or_none(checkout=run.session.checkout_id) or PullRequest(
            checkout=run.session.checkout_id, workspace=run.workspace, asker=run.turn.asker
        )
        row.session, row.number, row.url, row.pushed, row.is_open = run.session.id, pull.number, pull.url, commit, True
        # A person has looked, so the rounds begin anew.
        row.rounds = row.rounds if "fix" in run.turn.data else 0
        await row.save()

    async def _story(self, run: TurnRun) -> Story:
        if campaign := await Campaign.get_or_none(checkout_id=run.session.checkout_id):
            phases = await Phase.filter(campaign=campaign).order_by("number")
            summary = "\n\n".join(f"{phase.name}: {phase.hand_off.strip()}" for phase in phases)
            unproven = [phase.name for phase in phases if phase.status is PhaseStatus.SIGNED_OFF]
            return Story(shorten(campaign.title, 70), campaign.plan, campaign.asker.name, summary, unproven)
        asked = Turn.filter(session__checkout_id=run.session.checkout_id, kind=PROMPT)
        first = await asked.order_by("id").first() or run.turn
        last = await asked.filter(status=TurnStatus.COMPLETED).order_by("-id").first()
        request = self._road.redactor.mask(first.prompt).strip()
        title = run.turn.data.get("title") or request.partition("\n")[0]
        return Story(shorten(title, 70), request, first.name, last.answer if last else "")

    async def _thread(self, run: TurnRun) -> str:
        address = run.turn.address
        if run.turn.audience is Audience.PRIVATE:
            return "a private chat"
        link = self._road.links.get(address.channel)
        if link and link.is_up and isinstance(channel := await link.channel(), Links):
            with suppress(ChannelError):
                if url := await channel.link(address):
                    return f"[this thread]({url})"
        return code_span(str(address))
