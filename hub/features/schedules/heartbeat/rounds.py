"""A heartbeat's round: the items of its list one after another, each in a fresh session."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from zoneinfo import ZoneInfo

from hub.core.errors import InputError
from hub.core.markup import counted, literal, shorten
from hub.engine.engine import Engine
from hub.engine.outbox.layout import shows_nothing
from hub.engine.policy.spending import dollars
from hub.engine.turns.outcome import Outcome
from hub.engine.turns.run import TurnRun
from hub.features.schedules.heartbeat.checklist import read_items, remove_item
from hub.features.schedules.heartbeat.hours import Hours
from hub.features.schedules.models import Job, JobRun, JobStatus, RunStatus
from hub.features.schedules.scheduling.jobs import Jobs, name_of
from hub.features.schedules.scheduling.routine import Routine, left_work
from hub.features.schedules.scheduling.runs import Runs, status_of
from hub.store.models import Turn
from hub.store.transactions import atomic

HEARTBEAT = "heartbeat"
"""The kind of a turn that runs one item."""
KEEP = "HEARTBEAT_KEEP"
_KEPT = "kept"
_BRIEF = (
    "The request below is an item of a list that is gone through every so often. It is removed once you have answered. "
    f"If it must be looked at again, put {KEEP} in your answer; with nothing else to say, answer only that."
)


class Rounds(Routine):
    def __init__(self, engine: Engine, jobs: Jobs, runs: Runs) -> None:
        super().__init__(engine, jobs, runs)
        engine.turn_extensions.handlers[HEARTBEAT] = self._perform

    def file_of(self, job: Job) -> Path:
        return self.engine.home.root / job.text

    async def items_of(self, job: Job) -> list[str]:
        return await asyncio.to_thread(read_items, self.file_of(job))

    async def fire(self, job: Job, running: JobRun | None) -> None:
        if running or not (job.run_now or self._is_in_hours(job)):
            await self.jobs.advance(job)
        else:
            await self._begin_round(job, await self.items_of(job))

    async def settle(self, job: Job, run: JobRun, turn: Turn) -> None:
        status = status_of(turn)
        detail = turn.detail
        items = set()
        if status is RunStatus.COMPLETED and turn.reason != _KEPT:
            try:
                await asyncio.to_thread(remove_item, self.file_of(job), job.state["item"])
            except InputError as error:
                status = RunStatus.FAILED
                detail = str(error)
        # The next round says what is wrong with a file that cannot be read.
        with suppress(InputError):
            items = set(await self.items_of(job))
        await self._end_item(job, run, turn, status, detail, [item for item in job.state["rest"] if item in items])

    @atomic
    async def _begin_round(self, job: Job, items: list[str]) -> None:
        by_hand = job.run_now
        await self.jobs.advance(job)
        # Items that the day's budget left out of the last round go first, or they would never have their turn.
        listed = set(items)
        left_out = [item for item in job.state.get("rest", ()) if item in listed]
        if items:
            await self.jobs.remember(job, worked=False, by_hand=by_hand)
            await self._begin_item(job, list(dict.fromkeys([*left_out, *items])))

    @atomic
    async def _end_item(
        self, job: Job, run: JobRun, turn: Turn, status: RunStatus, detail: str, rest: list[str]
    ) -> None:
        await self.runs.finish(run, status, detail or turn.reason, turn.cost_usd)
        worked = job.state["worked"] or status is not RunStatus.FAILED
        await self.jobs.remember(job, worked=worked, rest=rest, usd=job.state["usd"] + (turn.cost_usd or 0))
        may_go_on = job.state["by_hand"] or (job.status is JobStatus.ACTIVE and self._is_in_hours(job))
        if rest and may_go_on and status is not RunStatus.STOPPED and not self.jobs.obstacle(job):
            await self._begin_item(job, rest)
        elif worked:
            await self.jobs.change(job, failures=0)
        else:
            await self.jobs.count_failure(job, detail)

    async def _begin_item(self, job: Job, items: list[str]) -> None:
        today = self.clock.now().astimezone(ZoneInfo(job.zone)).date().isoformat()
        if job.state.get("day") != today:
            await self.jobs.remember(job, day=today, turns=0, usd=0, told=False)
        if used_up := _used_up(job):
            if not job.state["told"]:
                await self.jobs.tell(job, f"{name_of(job)} has used its {used_up} for today, and goes on tomorrow.")
            await self.jobs.remember(job, told=True, rest=items)
            return
        await self.jobs.remember(job, item=items[0], rest=items[1:], turns=job.state["turns"] + 1)
        left = job.spec["usd"] and job.spec["usd"] - job.state["usd"]
        usd = min(filter(None, [left, job.max_usd]), default=None)
        run = await self.runs.record(job)
        session = await self.runs.own_session(job)
        await self.runs.submit(job, run, session, HEARTBEAT, items[0], {}, context=_BRIEF, quiet=True, max_usd=usd)

    def _is_in_hours(self, job: Job) -> bool:
        return Hours.parse(job.spec["hours"]).hold(self.clock.now().astimezone(ZoneInfo(job.zone)))

    async def _perform(self, run: TurnRun) -> Outcome:
        run.message.conceal(KEEP)
        item = self.engine.redactor.mask(run.turn.prompt).replace(KEEP, "…")
        run.message.note(f"Heartbeat: {literal(shorten(item, 80))}")
        await self.runs.catch_up(run)
        outcome = await self.engine.prompter.perform(run)
        if not (outcome.completed and KEEP in run.message.text):
            return outcome
        if shows_nothing(run.message.final(outcome).text) and not left_work(run):
            run.message.withhold()
        return replace(outcome, reason=_KEPT)


def _used_up(job: Job) -> str:
    if job.state["turns"] >= job.spec["turns"]:
        return counted(job.spec["turns"], "turn")
    return dollars(job.spec["usd"]) if job.spec["usd"] and job.state["usd"] >= job.spec["usd"] else ""
