"""A clock that is far ahead deletes nothing and fires nothing, until it is confirmed or put right."""

from contextlib import AsyncExitStack
from datetime import UTC, datetime, timedelta

import pytest
from aiohttp.test_utils import make_mocked_request

from hub.engine.http.access import KEY_HEADER, Authenticator
from hub.engine.http.viewer import Viewer
from hub.features.memory.upkeep import Upkeep
from hub.features.schedules.models import Job, JobRun
from hub.ops.doctor.machine import check_clock
from hub.ops.retention import REMOVED, Retention
from hub.store.models import CheckoutRow, InboxRow, Turn
from hub.testing import until
from tests.hub.features.schedules.kit import MONDAY, WallClock, at_rest, made, said
from tests.hub.ops.rig import nightdesk
from tests.hub.ops.test_retention import age
from tests.kit.hub import settled
from tests.kit.repos import make_repo, write
from tests.kit.scripts import script

TWO_YEARS = timedelta(days=730)
OLD_NOTES = "memory/history/2027-01-03.md"


@pytest.fixture
def chat(office):
    office.agent |= {"shared": True, "keep_warm": "99d"}
    return office.chat()


async def add_jobs(office):
    chat = office.chat("jobs")
    return [await made(chat, f"!cron add {job}") for job in ("@daily tidy", "every 20h stretch", '"in 2d" remind')]


async def run_every_deleter(hub):
    await hub.provided(Retention).sweep()
    await hub.checkouts.sweep()
    await hub.provided(Upkeep).tidy()


async def next_times():
    return await Job.all().order_by("id").values_list("status", "next_at")


@pytest.mark.parametrize("jump", ["at the start", "in a home with no record", "while running"])
async def test_nothing_is_deleted_however_often_the_hub_restarts(office, chat, jump):
    make_repo(office.shop)
    clock = WallClock()
    write(office.home.root, {OLD_NOTES: "- We chose oak.\n", "downloads/a/x": ""})
    age(office.home.downloads / "a")

    async def assert_all_is_kept(hub):
        await run_every_deleter(hub)
        assert not await Turn.exists(prompt=REMOVED) and await InboxRow.exists(text="hello")
        assert not await CheckoutRow.exists(retired=True)
        assert (office.home.root / OLD_NOTES).exists() and (office.home.downloads / "a").exists()

    async with office.running(clock) as hub:
        await office.chat("old").ask("hello")
        await settled()
        if jump == "while running":
            clock.set(MONDAY + TWO_YEARS)
            await assert_all_is_kept(hub)
    if jump == "in a home with no record":
        (office.home.root / "clock.json").unlink(missing_ok=True)
    clock.set(MONDAY + TWO_YEARS)
    for _ in range(2):
        async with office.running(clock) as hub:
            assert await office.chat("new").ask("still there?") == "echo: still there?"
            await assert_all_is_kept(hub)
            await chat.wait_for("730 days after the last date")
            assert (await said(chat)).count("nightdesk clock confirm") == 1


@pytest.mark.parametrize("restart_to_correct", [False, True])
@pytest.mark.parametrize("restart_to_jump", [False, True])
async def test_jobs_wait_and_fire_at_their_real_times_once_the_clock_is_put_right(
    office, chat, restart_to_jump, restart_to_correct
):
    clock = WallClock()
    async with AsyncExitStack() as running:

        async def set_clock(time, restart):
            if restart:
                await running.aclose()
            clock.set(time)
            if restart:
                await running.enter_async_context(office.running(clock))

        await running.enter_async_context(office.running(clock))
        daily, interval, _ = await add_jobs(office)
        before = await next_times()

        await set_clock(MONDAY + TWO_YEARS, restart_to_jump)
        jobs = office.chat("jobs")
        assert "nightdesk clock confirm" in await jobs.ask(f"!cron run {daily.id}")
        await jobs.ask(f"!cron pause {interval.id}")
        await jobs.ask(f"!cron resume {interval.id}")
        await made(jobs, '!cron add "in 1m" new one')
        later = await made(jobs, '!cron add "in 1h" later one')
        clock.skip(60)
        await jobs.wait_for("echo: new one")
        assert await JobRun.all().count() == 1

        await set_clock(MONDAY + timedelta(minutes=1), restart_to_correct)
        await until(lambda: Job.exists(id=later.id, next_at__lt=MONDAY + timedelta(minutes=62)))
        await at_rest(clock)
        assert set(before) < set(await next_times())
        for hours, fired in ((2, "later one"), (13, "tidy"), (6, "stretch")):
            count = len(office.asked)
            clock.skip(hours * 3600)
            await at_rest(clock)
            assert office.asked[count:] == [fired]
        assert len(office.asked) == 4


async def test_what_was_spent_under_a_wrong_clock_does_not_use_up_every_day_until_then(office, chat):
    office.settings["budget"] = {"daily_usd": 1}
    clock = WallClock(MONDAY + TWO_YEARS)
    async with office.running(clock):
        await chat.ask(script({"usage": {"cost": 2}}))
        clock.set(MONDAY)
        assert (await office.chat("new").ask("hello")).startswith("echo: hello")


async def test_after_a_holiday_the_hub_goes_on_unasked(office, chat):
    clock = WallClock()
    async with office.running(clock):
        await add_jobs(office)
    for _ in range(3):
        clock.set(clock.now() + timedelta(weeks=5))
        async with office.running(clock):
            await at_rest(clock)
            assert await said(chat) == ""
    assert office.asked.count("tidy") == 3


async def test_after_a_long_absence_one_command_confirms_the_time(office, chat):
    make_repo(office.shop)
    clock = WallClock(datetime.now(UTC) - TWO_YEARS)
    write(office.home.root, {(notes := f"memory/history/{clock.now().date()}.md"): "- We chose oak.\n"})
    async with office.running(clock):
        await office.chat("old").ask("hello")
        await add_jobs(office)
    clock.set(datetime.now(UTC))
    async with office.running(clock) as hub:
        await chat.wait_for("nightdesk clock confirm")
        assert "nightdesk clock confirm" in next(check_clock(office.home)).detail
        assert not await JobRun.exists()

        await nightdesk(office.home, "clock", "confirm")
        await until(lambda: len(office.asked) == 4)
        await at_rest(clock)
        await run_every_deleter(hub)
        assert await Turn.exists(prompt=REMOVED) and await CheckoutRow.exists(retired=True)
        assert not (office.home.root / notes).exists()
    assert list(check_clock(office.home)) == []


async def test_a_sign_in_from_a_wrong_clock_does_not_last_for_years_and_an_earlier_one_works_again():
    clock = WallClock()
    access = Authenticator("token", clock)

    async def sign_in():
        cookie, key = await access.redeem(access.new_code(Viewer(), needs_click=False), clicked=True)
        return make_mocked_request("GET", "/", {"Cookie": f"{access.cookie_name}={cookie}", KEY_HEADER: key})

    earlier = await sign_in()
    clock.set(MONDAY + TWO_YEARS)
    wrong = await sign_in()
    clock.set(MONDAY)
    assert await access.viewer(earlier)
    assert not await access.viewer(wrong)
