"""The three things that a cron job can run: a prompt, a verification or a campaign."""

from abc import abstractmethod

from hub.core.errors import NightdeskError
from hub.core.markup import shorten
from hub.core.turns import UNFINISHED
from hub.engine.engine import Engine
from hub.engine.turns import transcript
from hub.engine.turns.outcome import Outcome
from hub.engine.turns.run import TurnRun
from hub.features.campaigns.api import LIVE, Campaign, Campaigns, CampaignStatus
from hub.features.schedules.models import Job, JobRun, RunStatus
from hub.features.schedules.scheduling.jobs import Jobs, name_of
from hub.features.schedules.scheduling.routine import Routine, left_work
from hub.features.schedules.scheduling.runs import Runs, asker_for
from hub.features.schedules.signals import says_only
from hub.features.schedules.verifying import CHECK, verdict_of
from hub.proof.report import Verdict
from hub.store.models import Turn
from hub.store.transactions import atomic

SCHEDULED = "scheduled"
"""The kind of a turn that runs a job's prompt."""
NOTHING = "NOTHING_TO_REPORT"
_DUE = "The request below was scheduled earlier, and its time has come. Do it now, and do not schedule it again."
_MAY_BE_SILENT = (
    f"If there is nothing that a person needs to hear, answer only {NOTHING} and nothing is posted. "
    "Any other word is posted, so do not describe your steps as you work."
)


class _Cron(Routine):
    @atomic
    async def fire(self, job: Job, running: JobRun | None) -> None:
        run = await self.runs.record(job)
        await self.jobs.advance(job)
        if running:
            await self.runs.finish(run, RunStatus.SKIPPED, f"Run {running.number} had not finished.")
            if running.campaign and run.number == running.number + 1:
                # A campaign may wait for a person for days, and no deadline would bring that to light.
                why = f"its campaign `{running.campaign}` has not ended"
                await self.jobs.tell(job, f"{name_of(job)} skips its runs for as long as {why}.")
        else:
            await self.begin(job, run)

    @abstractmethod
    async def begin(self, job: Job, run: JobRun) -> None:
        """Within the transaction that records the run."""

    async def settle(self, job: Job, run: JobRun, turn: Turn) -> None:
        await self.conclude_as(turn, job, run)


class PromptJobs(_Cron):
    def __init__(self, engine: Engine, jobs: Jobs, runs: Runs) -> None:
        super().__init__(engine, jobs, runs)
        engine.turn_extensions.handlers[SCHEDULED] = self._perform

    async def begin(self, job: Job, run: JobRun) -> None:
        """A single run continues the conversation, unless it would have to wait there."""
        quiet = job.spec.get("quiet", False)
        context = [_DUE, *([_MAY_BE_SILENT] if quiet else [])]
        session = None if job.repeats else await self.engine.sessions.current(job.address)
        if session and (
            session.checkout.workspace != job.workspace or await Turn.exists(session=session, status__in=UNFINISHED)
        ):
            context.append(f"The conversation in which it was scheduled:\n{await transcript.hand_over(session.id)}")
            session = None
        if last := job.state.get("report"):
            context.append(f"This job's last report, quoted:\n{last}")
        data = {"label": self.runs.label(job, run), "own": session is None}
        session = session or await self.runs.own_session(job)
        await self.runs.submit(job, run, session, SCHEDULED, job.text, data, context="\n\n".join(context), quiet=quiet)

    @atomic
    async def settle(self, job: Job, run: JobRun, turn: Turn) -> None:
        if turn.answer and job.repeats:
            await self.jobs.remember(job, report=shorten(turn.answer, 1500))
        await super().settle(job, run, turn)

    async def _perform(self, run: TurnRun) -> Outcome:
        run.message.note(f"⏰ {run.turn.data['label']}")
        if run.turn.data["own"]:
            await self.runs.catch_up(run)
        outcome = await self.engine.prompter.perform(run)
        if run.turn.quiet and says_only(run.message.text, NOTHING):
            run.message.conceal(NOTHING)
            if outcome.completed and not left_work(run):
                run.message.withhold()
        return outcome


class VerifyJobs(_Cron):
    async def begin(self, job: Job, run: JobRun) -> None:
        is_routine = not run.by_hand and "verdict" in job.state
        data = {
            "routes": job.spec["routes"],
            "heading": self.runs.label(job, run).replace("`", "").rstrip("."),
            "silent_on": [job.state["verdict"]] if is_routine else [],
        }
        await self.runs.submit(job, run, await self.runs.own_session(job), CHECK, "!verify", data, quiet=True)

    @atomic
    async def settle(self, job: Job, run: JobRun, turn: Turn) -> None:
        """A run that finds a fault has done its job. One that could not judge has not."""
        if not (verdict := verdict_of(turn)):
            await super().settle(job, run, turn)
            return
        if verdict not in turn.data["silent_on"]:
            # Later runs work elsewhere, or the next commit would void a verdict that still holds.
            await self.jobs.change(job, checkout=None, state=job.state | {"verdict": verdict})
        status = RunStatus.COMPLETED if verdict in (Verdict.PASSED, Verdict.FAILED) else RunStatus.FAILED
        await self.conclude(job, run, status, f"The verdict was {verdict}.")


class CampaignJobs(_Cron):
    def __init__(self, engine: Engine, jobs: Jobs, runs: Runs, campaigns: Campaigns) -> None:
        super().__init__(engine, jobs, runs)
        self._campaigns = campaigns

    async def fire(self, job: Job, running: JobRun | None) -> None:
        await super().fire(job, running)
        if run := await self.runs.open_run(job):
            await self.look_after(job, run)

    async def begin(self, job: Job, run: JobRun) -> None:
        if run.late:
            await self.jobs.tell(job, f"⏰ {self.runs.label(job, run)}")

    async def look_after(self, job: Job, run: JobRun) -> None:
        """Starting a campaign is slow, so it comes after the run is recorded, and again after a crash."""
        try:
            campaign = await Campaign.get(id=run.campaign) if run.campaign else await self._start(job, run)
        except NightdeskError as error:
            await self._give_up(job, run, str(error))
            return
        if campaign.status not in LIVE:
            status = RunStatus.COMPLETED if campaign.status is CampaignStatus.COMPLETED else RunStatus.STOPPED
            await self.conclude(job, run, status, f"The campaign `{campaign.id}` is {campaign.status}.")

    async def _start(self, job: Job, run: JobRun) -> Campaign:
        if obstacle := self.jobs.obstacle(job):
            raise NightdeskError(obstacle.capitalize())
        campaign = await self._campaigns.start(
            asker_for(job, run), job.spec["plan"], job.text, workspace=job.workspace, mode=self.jobs.mode_of(job)
        )
        await JobRun.filter(id=run.id).update(campaign=campaign.id)
        return campaign

    @atomic
    async def _give_up(self, job: Job, run: JobRun, why: str) -> None:
        await self.jobs.tell(job, f"{name_of(job)} could not start its campaign. {why}")
        await self.conclude(job, run, RunStatus.FAILED, why)
