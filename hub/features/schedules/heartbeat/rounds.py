"""Runs a heartbeat's round: the items of its list one after another, each in a fresh session."""

import asyncio
from dataclasses import replace
from zoneinfo import ZoneInfo

from hub.core.errors import InputError
from hub.core.markup import counted, literal, shorten
from hub.core.redaction import Redactor
from hub.engine.outbox.layout import shows_nothing
from hub.engine.policy.spending import dollars
from hub.engine.turns.kinds import TurnData
from hub.engine.turns.outcome import Outcome
from hub.engine.turns.prompter import Prompter
from hub.engine.turns.run import TurnRun
from hub.features.schedules.heartbeat.checklist import read_items, remove_item
from hub.features.schedules.heartbeat.hours import ActiveHours
from hub.features.schedules.heartbeat.kinds import HEARTBEAT_JOB, HEARTBEAT_TURN, HeartbeatSpec, HeartbeatState
from hub.features.schedules.models import Job, JobRun, JobStatus, RunStatus
from hub.features.schedules.scheduling.handler import JobHandler, JobServices, left_work
from hub.features.schedules.scheduling.jobs import name_of
from hub.features.schedules.scheduling.runs import status_of
from hub.settings.home import Home
from hub.store.models import Turn
from hub.store.transactions import atomic

KEEP = "HEARTBEAT_KEEP"
_KEPT = "kept"
"""The reason of a turn whose item stays on the list."""
_INSTRUCTIONS = (
    "The request below is an item of a list that is gone through every so often. It is removed once you have answered. "
    f"If it must be looked at again, put {KEEP} in your answer; with nothing else to say, answer only that."
)


class HeartbeatHandler(JobHandler):
    """This handler goes through a heartbeat's list. Each item is one run, and the end of one run starts the next."""

    def __init__(self, services: JobServices, home: Home, prompter: Prompter, redactor: Redactor) -> None:
        super().__init__(services)
        self._home = home
        self._prompter = prompter
        self._redactor = redactor

    async def on_due(self, job: Job, running: JobRun | None) -> None:
        may_start = job.run_now or self._is_in_active_hours(job)
        if may_start and not running:
            await self._start_round(job, await self._read_items(job))
        else:
            await self.jobs.advance(job)

    async def on_turn_ended(self, job: Job, run: JobRun, turn: Turn) -> None:
        """Removes a finished item from the list, and goes on with those of the round that are still on it."""
        state = HEARTBEAT_JOB.state(job)
        status = status_of(turn)
        detail = turn.detail
        if status is RunStatus.COMPLETED and turn.reason != _KEPT:
            try:
                await asyncio.to_thread(remove_item, self._home.root / job.text, state.item)
            except InputError as error:
                status = RunStatus.FAILED
                detail = str(error)
        try:
            listed = set(await self._read_items(job))
        except InputError:
            # The next round says what is wrong with a file that cannot be read.
            listed = set()
        remaining = [item for item in state.rest if item in listed]
        await self._finish_item(job, run, turn, status, detail, remaining)

    async def run_turn(self, run: TurnRun) -> Outcome:
        """Prompts the agent with one item. Nothing is posted if the agent only asks to keep the item."""
        run.message.conceal(KEEP)
        item = self._redactor.mask(run.turn.prompt).replace(KEEP, "…")
        run.message.note(f"Heartbeat: {literal(shorten(item, 80))}")
        await self.sessions.update_base(run)
        outcome = await self._prompter.perform(run)
        if not (outcome.completed and KEEP in run.message.text):
            return outcome
        if shows_nothing(run.message.final(outcome).text) and not left_work(run):
            run.message.withhold()
        return replace(outcome, reason=_KEPT)

    @atomic
    async def _start_round(self, job: Job, items: list[str]) -> None:
        state = HEARTBEAT_JOB.state(job)
        state.by_hand = job.run_now
        state.worked = False
        await self.jobs.advance(job)
        if not items:
            return
        await self.jobs.change(job, state=state)
        # Items that the day's budget left out of the last round go first, or they would never run.
        listed = set(items)
        left_out = [item for item in state.rest if item in listed]
        await self._start_next_item(job, list(dict.fromkeys([*left_out, *items])))

    @atomic
    async def _finish_item(
        self, job: Job, run: JobRun, turn: Turn, status: RunStatus, detail: str, remaining: list[str]
    ) -> None:
        """Starts the next item, or ends the round. A round counts as a failure only if all of its items failed."""
        await self.runs.finish(run, status, detail or turn.reason, turn.cost_usd)
        state = HEARTBEAT_JOB.state(job)
        state.rest = remaining
        state.usd += turn.cost_usd or 0
        if status is not RunStatus.FAILED:
            state.worked = True
        await self.jobs.change(job, state=state)
        may_go_on = state.by_hand or (job.status is JobStatus.ACTIVE and self._is_in_active_hours(job))
        if remaining and may_go_on and status is not RunStatus.STOPPED and not self.jobs.why_blocked(job):
            await self._start_next_item(job, remaining)
        elif state.worked:
            await self.jobs.change(job, failures=0)
        else:
            await self.jobs.count_failure(job, detail)

    async def _start_next_item(self, job: Job, items: list[str]) -> None:
        """Runs the first of the items. If the day's budget is used up, they all wait for a later round."""
        spec = HEARTBEAT_JOB.spec(job)
        state = HEARTBEAT_JOB.state(job)
        today = self.clock.now().astimezone(ZoneInfo(job.zone)).date().isoformat()
        if state.day != today:
            state.day = today
            state.turns = 0
            state.usd = 0
            state.told = False
        if limit := _reached_limit(spec, state):
            if not state.told:
                await self.jobs.notify(job, f"{name_of(job)} has used its {limit} for today, and goes on tomorrow.")
            state.told = True
            state.rest = items
            await self.jobs.change(job, state=state)
            return
        state.item = items[0]
        state.rest = items[1:]
        state.turns += 1
        await self.jobs.change(job, state=state)
        usd_left = spec.usd - state.usd if spec.usd else None
        run = await self.runs.record(job)
        session = await self.sessions.open(job)
        work = HEARTBEAT_TURN.of(TurnData())
        await self.runs.submit(job, run, session, state.item, work, context=_INSTRUCTIONS, quiet=True, max_usd=usd_left)

    async def _read_items(self, job: Job) -> list[str]:
        return await asyncio.to_thread(read_items, self._home.root / job.text)

    def _is_in_active_hours(self, job: Job) -> bool:
        hours = ActiveHours.parse(HEARTBEAT_JOB.spec(job).hours)
        return hours.contains(self.clock.now().astimezone(ZoneInfo(job.zone)))


def _reached_limit(spec: HeartbeatSpec, state: HeartbeatState) -> str:
    """Returns the daily limit that is used up, such as "50 turns", or "" if none is."""
    if state.turns >= spec.turns:
        return counted(spec.turns, "turn")
    if spec.usd and state.usd >= spec.usd:
        return dollars(spec.usd)
    return ""
