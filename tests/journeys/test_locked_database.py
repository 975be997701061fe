"""Another program holds the database's write lock while work ends."""

import aiohttp
import pytest

from hub.features.schedules.models import JobRun
from hub.store.models import Turn
from hub.store.outage import store_problem
from hub.testing import SkippingClock, until
from tests.kit.hub import settled
from tests.kit.locks import locked
from tests.kit.scripts import script

pytestmark = pytest.mark.sqlite


async def test_turns_and_jobs_that_end_meanwhile_keep_their_answers_and_run_once(office, monkeypatch, caplog):
    monkeypatch.setattr("hub.store.sqlite.QUIET_WAIT_MS", 20, raising=False)
    office.rules(("report$", [{"wait_for": "go"}, {"say": "All is well."}]))
    clock = SkippingClock()
    async with office.running(clock):
        sent = await office.chat().say(script({"wait_for": "go"}, {"say": "Finished."}))
        await office.chat("jobs").ask('!cron add "in 1m" report')
        clock.skip(60)
        await office.prompted(2)
        with await locked(office.home.database):
            (office.shop / "go").touch()
            await until(lambda: store_problem() or "Traceback" in caplog.text)
            assert "locked by another program" in store_problem()
            clock.skip(60)
            async with aiohttp.request("GET", f"{office.url}/healthz") as response:
                assert (response.status, (await response.json())["error"]["code"]) == (503, "database_away")
        await until(lambda: not store_problem())
        assert await office.chat().answer(sent) == "Finished."
        await office.chat("jobs").wait_for("All is well.")
        await settled()
        await until(lambda: JobRun.exists(status="completed"))
        assert [(turn.status, turn.attempt) for turn in await Turn.all()] == [("completed", 1)] * 2
    assert len(office.prompts) == 2
    assert "Traceback" not in caplog.text
