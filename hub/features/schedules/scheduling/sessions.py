"""The sessions that jobs run in."""

from hub.core.errors import NightdeskError
from hub.engine.turns.checkouts import Checkouts
from hub.engine.turns.prompter import Prompter
from hub.engine.turns.run import TurnRun
from hub.engine.turns.sessions import Sessions
from hub.execution.runner.protocol import Runner
from hub.features.schedules.models import Job
from hub.features.schedules.scheduling.jobs import JobStore
from hub.store.models import CheckoutRow, Session
from hub.store.transactions import atomic


class JobSessions:
    """This class gives a run a fresh session, and reuses the job's checkout from one run to the next."""

    def __init__(
        self, jobs: JobStore, sessions: Sessions, checkouts: Checkouts, prompter: Prompter, runner: Runner
    ) -> None:
        self._jobs = jobs
        self._sessions = sessions
        self._checkouts = checkouts
        self._prompter = prompter
        self._runner = runner

    async def conversation(self, job: Job) -> Session | None:
        """Returns the session that people are talking to in the job's thread."""
        return await self._sessions.current(job.address)

    @atomic
    async def open(self, job: Job) -> Session:
        """Opens a session that takes over the last run's checkout, unless that run left work on its branch."""
        last = await CheckoutRow.get_or_none(id=job.checkout) if job.checkout else None
        is_clean = last and last.commit in (None, last.base_commit)
        session = await self._sessions.open(
            job.asker, workspace=job.workspace, agent=job.agent, checkout=last if is_clean else None
        )
        await self._jobs.change(job, checkout=session.checkout_id)
        return session

    async def update_base(self, run: TurnRun) -> None:
        """Brings a checkout that was taken over from an earlier run up to the present base branch."""
        checkout = run.session.checkout
        was_taken_over = checkout.id != run.session.id
        if checkout.branch and was_taken_over and run.turn.attempt == 1:
            await self._prompter.prepare(run)
            try:
                await self._checkouts.sync(checkout)
            except NightdeskError as error:
                raise NightdeskError(f"This run did not start, as its base could not be updated. {error}") from None

    async def close_if_own(self, job: Job, session: Session) -> None:
        """Ends the session's agent if the session was opened for a run of this job."""
        if session.conversation is None and session.checkout_id == job.checkout:
            await self._runner.close_session(session.id, forget=True)
