"""The stored jobs. Every change to one goes through here."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from hub.core.address import Address
from hub.core.durations import format_duration
from hub.core.errors import InputError, NightdeskError
from hub.core.hooks import Answer
from hub.core.markup import beginning, code_span, storable
from hub.core.messages import Reply
from hub.core.toolcalls import Mode
from hub.core.turns import Asker, Origin, Role
from hub.engine.engine import Engine
from hub.engine.policy.spending import dollars
from hub.features.schedules.models import Job, JobKind, JobStatus, PersonZone
from hub.features.schedules.times.grammar import Once, parse_length, parse_schedule, tidy
from hub.features.schedules.times.zones import find_zone
from hub.settings.loading import OPERATOR
from hub.store.models import Session
from hub.store.transactions import after_commit, atomic

MOST_JOBS = 20_000
MOST_FAILURES = 3
LIVE = (JobStatus.ACTIVE, JobStatus.PAUSED)
_RUN_TIME = 3600
_NOUNS = {JobKind.HEARTBEAT: "Heartbeat", JobKind.NUDGE: "Nudge", JobKind.WATCH: "Watch"}


class Changed(NightdeskError):
    def __init__(self) -> None:
        super().__init__("The job changed at that very moment. Try again.")


@dataclass(frozen=True, slots=True)
class Maker:
    """Who makes a job, and with what rights."""

    asker: Asker
    workspace: str | None = None
    """None is the conversation's."""
    mode: Mode | None = None
    max_usd: float | None = None
    """The most that a run may be given."""
    derived: bool = False


@dataclass(frozen=True, slots=True)
class Made:
    job: Job
    confirmation: str


def name_of(job: Job) -> str:
    return f"{_NOUNS.get(job.kind, 'Job')} `{job.id}`"


def chat_of(address: Address) -> Address:
    return replace(address, thread=None)


def require_say(asker: Asker, job: Job) -> None:
    """A job runs in its owner's name, so nobody with fewer rights than an approver directs another person's."""
    if asker.role is Role.ASKER and asker.person != job.owner:
        raise InputError(f"{name_of(job)} is someone else's. Ask them, or a person with the role approver.")


class Jobs:
    def __init__(self, engine: Engine, changed: Callable[[Job], None]) -> None:
        self._engine = engine
        self._settings = engine.settings
        self._clock = engine.clock
        self._changed = changed
        # Those of the settings alone: a feature's hook could take the text for a message to itself.
        self._hooks = engine.hooks

    async def zone_for(self, asker: Asker, name: str | None = None) -> ZoneInfo:
        if name is None and asker.person and (stored := await PersonZone.get_or_none(person=asker.person)):
            name = stored.zone
        return self._settings.zone if name is None else find_zone(name)

    async def workspace_for(self, maker: Maker) -> str:
        usual = await self._engine.sessions.workspace_at(maker.asker.address)
        if (name := maker.workspace or usual) not in self._settings.workspaces:
            choice = ", ".join(self._settings.workspaces)
            raise InputError(f"There is no workspace {code_span(beginning(name, 64))}. Choose from: {choice}.")
        return name

    async def conversation_for(self, maker: Maker) -> Session:
        workspace = await self.workspace_for(maker)
        session = await self._engine.sessions.current(maker.asker.address)
        if session and session.checkout.workspace != workspace:
            raise InputError(f"The session there works in `{session.checkout.workspace}`. Use that, or another chat.")
        return session or await self._engine.sessions.open(maker.asker, takes_messages=True, workspace=workspace)

    async def screened(self, asker: Asker, prompt: str) -> str:
        """Putting a prompt off is no way round the hooks."""
        if isinstance(passed := await self._hooks.run(asker, prompt), Answer):
            raise InputError(f"That was not stored, as a hook answers it: {passed.text}")
        return "\n\n".join([*passed.context, passed.text])

    @atomic
    async def create(
        self,
        maker: Maker,
        kind: JobKind,
        text: str,
        schedule: str,
        *,
        tz: str | None = None,
        time: str | None = None,
        usd: float | None = None,
        usual_seconds: float = _RUN_TIME,
        **more: Any,
    ) -> Job:
        """A second call with the asker's key gives the first one's job."""
        asker = maker.asker
        now = self._clock.now()
        budget = self._settings.budget
        if job := await Job.get_or_none(key=asker.key):
            return job
        zone = await self.zone_for(asker, tz)
        workspace = await self.workspace_for(maker)
        times = parse_schedule(schedule, zone, now)
        seconds = parse_length(time).total_seconds() if time else min(usual_seconds, budget.turn_time)
        if asker.role is Role.ASKER:
            self._require_usual_limits(seconds, usd)
        if await Job.filter(status__in=LIVE).count() >= MOST_JOBS:
            raise InputError(f"The hub has {MOST_JOBS:,} jobs, which is its limit. Remove some.")
        while await Job.exists(id=(job_id := secrets.token_hex(3))):
            pass
        session = await self._engine.sessions.current(asker.address)
        more.setdefault("next_at", times.after(now))
        job = await Job.create(
            id=job_id,
            key=asker.key,
            kind=kind,
            text=storable(text),
            schedule=tidy(schedule),
            zone=zone.key or "UTC",
            repeats=not isinstance(times, Once),
            asker=replace(asker, origin=Origin.SCHEDULE, role=Role.ASKER),
            address=asker.address,
            chat=chat_of(asker.address),
            owner=asker.person,
            workspace=workspace,
            agent=session.agent if session and session.checkout.workspace == workspace else None,
            mode=maker.mode or self._settings.workspaces[workspace].mode,
            max_seconds=seconds,
            max_usd=min(filter(None, [usd or budget.turn_usd, maker.max_usd]), default=None),
            derived=maker.derived,
            created_at=now,
            changed_at=now,
            **more,
        )
        after_commit(lambda: self._changed(job))
        return job

    def _require_usual_limits(self, seconds: float, usd: float | None) -> None:
        budget = self._settings.budget
        advice = "Choose less, or ask a person with the role approver."
        if seconds > budget.turn_time:
            raise InputError(f"A turn may take {format_duration(budget.turn_time)} here. {advice}")
        if usd and budget.turn_usd and usd > budget.turn_usd:
            raise InputError(f"A turn may cost {dollars(budget.turn_usd)} here. {advice}")

    async def change(self, job: Job, **values: Any) -> None:
        """Raises `Changed` if the row has moved on since it was read, which undoes the caller's transaction."""
        values["revision"] = job.revision + 1
        if not self.waits_for_clock(job):
            # By this time the scheduler tells which jobs to rewind once a wrong clock has been put right.
            values["changed_at"] = self._clock.now()
        if not await Job.filter(id=job.id, revision=job.revision).update(**values):
            raise Changed
        job.update_from_dict(values)
        after_commit(lambda: self._changed(job))

    async def remember(self, job: Job, **values: object) -> None:
        await self.change(job, state=job.state | values)

    def waits_for_clock(self, job: Job) -> bool:
        """While the machine's clock is in doubt, only a job that was made by that same clock runs."""
        timekeeper = self._engine.timekeeper
        return timekeeper.is_in_doubt and not timekeeper.is_doubted(job.created_at)

    def is_due(self, job: Job) -> bool:
        return job.status is JobStatus.ACTIVE and job.next_at is not None and job.next_at <= self._clock.now()

    def following(self, job: Job) -> datetime | None:
        """Its first time that lies ahead, however many were missed."""
        if not (job.repeats and job.next_at):
            return None
        now = self._clock.now()
        time = parse_schedule(job.schedule, ZoneInfo(job.zone), min(job.next_at, now)).after(now)
        return min(filter(None, [time, job.ends_at]), default=None)

    async def advance(self, job: Job) -> None:
        await self.change(job, run_now=False, next_at=self.following(job) if self.is_due(job) else job.next_at)

    def obstacle(self, job: Job) -> str:
        """Why it may no longer run, if so. The operator, who holds the server's token, is on no allow-list."""
        if job.asker.user not in ("", OPERATOR) and not self._engine.people.admits(job.address.channel, job.asker.user):
            return "its owner is no longer allowed to use the hub."
        if job.address.channel not in self._settings.channels:
            return f"the channel `{job.address.channel}` is no longer in the settings."
        if job.workspace not in self._settings.workspaces:
            return f"the workspace `{job.workspace}` is no longer in the settings."
        return ""

    def mode_of(self, job: Job) -> Mode:
        """A workspace that has become stricter binds its old jobs too, and a laxer one gives them nothing."""
        return min(job.mode, self._settings.workspaces[job.workspace].mode, key=list(Mode).index)

    @atomic
    async def halt(self, job: Job, status: JobStatus, reason: str, **values: Any) -> None:
        """The hub's own decision, which is stored and posted."""
        await self.change(job, status=status, reason=reason, run_now=False, **values)
        if status is JobStatus.PAUSED:
            await self.tell(job, f"{name_of(job)} is paused: {reason} `!cron resume {job.id}` starts it again.")
        else:
            await self.tell(job, f"{name_of(job)} has ended: {reason}")

    @atomic
    async def tell(self, job: Job, text: str) -> None:
        await self.change(job)
        await self._engine.outbox.put(
            f"job:{job.id}:notice:{job.revision}", job.address, Reply(text), job.asker.reply_to
        )

    async def count_failure(self, job: Job, detail: str) -> None:
        await self.change(job, failures=job.failures + 1)
        if job.failures >= MOST_FAILURES and job.status is JobStatus.ACTIVE:
            await self.halt(job, JobStatus.PAUSED, f"it failed {job.failures} times in a row. The last time: {detail}")
