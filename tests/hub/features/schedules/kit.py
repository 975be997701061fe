"""Moving a hub's time on, and waiting for what its jobs then do."""

import re
from datetime import UTC, datetime, timedelta

from hub.features.schedules.models import Job, JobRun, JobStatus, RunStatus
from hub.store.models import OutboxRow
from hub.testing import SkippingClock, until
from tests.kit.hub import settled

MONDAY = datetime(2027, 1, 4, 9, 30, tzinfo=UTC)


class WallClock(SkippingClock):
    """Its wall time stands still between skips, however slow the machine is, and can be set apart from its timers."""

    def __init__(self, start=MONDAY):
        super().__init__()
        self.wall = start

    def now(self):
        return self.wall

    def skip(self, seconds):
        self.wall += timedelta(seconds=seconds)
        super().skip(seconds)

    def set(self, wall):
        self.wall = wall
        super().skip(1)


async def made(chat, text):
    """The job that the command confirms."""
    sent = await chat.say(text)

    async def confirmation():
        # Not `chat.ask`, which would also wait for the job's first turn.
        return next((each["whole"] for each in await chat.messages() if each["key"].endswith(f":{sent}")), None)

    answer = await until(confirmation)
    found = re.search(r"`([0-9a-f]{6})`", answer)
    assert found, answer
    return await Job.get(id=found[1])


async def at_rest(clock):
    async def idle():
        return not (
            await Job.exists(status=JobStatus.ACTIVE, next_at__lte=clock.now())
            or await Job.exists(run_now=True)
            or await JobRun.exists(status=RunStatus.RUNNING)
        )

    await until(idle)
    await settled()


async def pass_time(clock, seconds):
    await at_rest(clock)
    clock.skip(seconds)
    await at_rest(clock)


async def history(job):
    return [run.status for run in await JobRun.filter(job=job).order_by("number")]


async def posts():
    """In order. The chat's own is by time, which stands still here."""
    return [row.text for row in await OutboxRow.all().order_by("id")]


async def said(chat):
    return "\n".join(message["whole"] for message in await chat.messages())
