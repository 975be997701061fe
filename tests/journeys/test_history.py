"""No everyday query costs more as the history grows. The cost is counted in steps of SQLite's engine."""

import re
import shutil
import sqlite3
from collections import Counter

import pytest

from hub.features.memory.search.service import SearchService
from tests.fakes.slack import FakeSlack
from tests.kit.history import PAGES, Talk, converse, furnish, multiply, seed
from tests.kit.hub import settled

GRAIN = 100
NOISE = 2_000


class Meter:
    """Steps by statement, with its values left out."""

    def __init__(self, monkeypatch):
        self.steps, self._statement = Counter(), ""
        connect = sqlite3.connect

        def metered(*arguments, **options):
            connection = connect(*arguments, **options)
            connection.set_trace_callback(self._begin)
            connection.set_progress_handler(lambda: self.steps.update({self._statement: GRAIN}), GRAIN)
            return connection

        monkeypatch.setattr(sqlite3, "connect", metered)

    def _begin(self, sql):
        # Those that the full-text index runs for itself count for the statement that caused them.
        if not sql.startswith("--"):
            self._statement = re.sub(r"(?:('[^']*'|\b\d[\d.]*),?)+", "?", sql)


async def steps_with(office, messages, monkeypatch):
    multiply(office.home.database, messages, messages_a_day=20)
    async with FakeSlack() as slack:
        furnish(office, slack)
        with monkeypatch.context() as patch:
            meter = Meter(patch)
            async with office.running() as hub:
                await hub.provided(SearchService).repaired()
                await converse(office, slack, Talk("later"), turns=2)
                await slack.wait_for(await slack.mention("!status"), "session")
                await office.chat().ask("hello")
                await settled()
                await hub.checkouts.sweep()
                session = (await office.api("GET", "dashboard/sessions"))[1]["sessions"][0]["id"]
                for page in PAGES:
                    assert (await office.api("GET", page.format(session=session)))[0] == 200
    return meter.steps


@pytest.mark.sqlite
async def test_start_up_a_message_and_each_page_cost_no_more_with_three_times_the_history(office, monkeypatch):
    async with FakeSlack() as slack:
        furnish(office, slack)
        await seed(office, slack, threads=1)
    seeded = shutil.copy(office.home.database, office.folder)
    small = await steps_with(office, 10_000, monkeypatch)
    shutil.copy(seeded, office.home.database)
    large = await steps_with(office, 30_000, monkeypatch)
    assert small.total() > NOISE
    grown = [f"{small[sql]} to {steps}: {sql}" for sql, steps in large.items() if steps > 1.5 * small[sql] + NOISE]
    assert not grown, "\n".join(grown)
