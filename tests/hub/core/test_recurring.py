import asyncio
from datetime import UTC, datetime
from itertools import islice, pairwise

import pytest
from cronsim import CronSim

from hub.core.recurring import DAY, cron_expression, run_recurring
from hub.testing import ManualClock


@pytest.mark.parametrize("every", [1, 7, 59, 60, 90, 25 * 60, 3599, 3600, DAY])
def test_no_gap_is_longer_than_was_asked_for(every):
    start = datetime(2027, 1, 4, 9, 41, 17, tzinfo=UTC)
    times = [start, *islice(CronSim(cron_expression(every, start), start), 70)]
    longest = max((later - earlier).total_seconds() for earlier, later in pairwise(times))
    assert every / 2 < longest <= every


async def test_a_job_runs_soon_after_the_start_and_then_daily_even_if_it_fails(caplog):
    clock = ManualClock()
    runs = []

    async def job():
        runs.append(clock.monotonic())
        raise OSError("The disk is full.")

    task = asyncio.create_task(run_recurring("clean-up", job, clock, first_after=600, every=DAY))
    await clock.advance(600 + DAY / 2)
    assert runs == [600]
    await clock.advance(DAY)
    assert len(runs) == 2
    assert "The clean-up failed" in caplog.text
    task.cancel()
    await clock.advance(3 * DAY)
    assert len(runs) == 2
