"""One gesture presses one button, though another has taken its place meanwhile."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from hub.features.schedules.models import Job, JobRun
from hub.store.models import Approval, Turn
from hub.testing import until
from tests.hub.features.dashboard.test_pages import open_page, see

pytestmark = pytest.mark.timeout(300)


@asynccontextmanager
async def dashboard(hub, place=""):
    """Gives the page, and the list of the requests with which it has changed something."""
    async with open_page(complaints := []) as page:
        changes = []
        page.on("request", lambda request: request.method != "GET" and changes.append(request.url))
        # The page's timers then stand still when told to, however slow this machine is.
        await page.clock.install()
        await page.goto(hub.server.sign_in_link(place))
        yield page, changes
        assert complaints == []


def button(page, label):
    return page.get_by_role("button", name=label, exact=True)


async def press_twice(page, label, replaced, second_count):
    """The second click comes once the page has changed under the pointer, and 0.9 s after the first."""
    await button(page, label).first.hover()
    await page.clock.pause_at(await page.evaluate("Date.now() / 1000 + 5"))
    await page.mouse.down()
    await page.mouse.up()
    changed = asyncio.ensure_future(replaced())
    # The page waits 0.4 s between two readings.
    for _ in range(2):
        await asyncio.wait([changed], timeout=1)
        await page.clock.run_for(450)
    await changed
    await page.mouse.down(click_count=second_count)
    await page.mouse.up(click_count=second_count)
    await page.clock.resume()


async def allowed():
    return await Approval.filter(state="allowed").count()


@pytest.mark.parametrize("second_count", [2, 1], ids=["double click", "two slow clicks or taps"])
async def test_a_double_click_on_allow_allows_one_of_two(office, second_count):
    office.rules(("first", [{"ask": "make deploy"}]), ("second", [{"ask": "make destroy"}]))
    async with office.running() as hub:
        for name in ("first", "second"):
            await office.chat(name).say(name)
            await office.chat(name).wait_for("Approval needed")
        async with dashboard(hub) as (page, changes):
            await see(page, "2 things need you")
            await press_twice(page, "Allow", lambda: see(page, "1 thing needs you"), second_count)
            await see(page, "make destroy")
            assert (len(changes), await allowed()) == (1, 1)
            await button(page, "Allow").click()
            await see(page, "Nothing needs you")
            assert await allowed() == 2


async def test_a_double_click_on_stop_stops_one_turn(office):
    office.rules(("", [{"sleep": 600}]))
    async with office.running() as hub:
        for text in ("first", "second"):
            await office.chat().say(text)
        await office.prompted()
        async with dashboard(hub, "chat") as (page, changes):
            await press_twice(page, "Stop", lambda: office.prompted(2), 2)
            await see(page, "Stopped")
            assert len(changes) == 1
            assert (await Turn.get(prompt="second")).status == "running"


async def test_a_job_is_paused_resumed_and_run_once_by_a_double_click_or_a_held_key(office):
    async with office.running() as hub:
        await office.chat().ask("!cron add @daily tidy up")
        async with dashboard(hub, "schedules") as (page, changes):
            await press_twice(page, "Pause", button(page, "Resume").wait_for, 2)
            assert (await Job.get()).status == "paused"
            await press_twice(page, "Resume", button(page, "Pause").wait_for, 1)
            assert (await Job.get()).status == "active"
            await press_twice(page, "Run now", lambda: see(page, "It runs now"), 2)
            assert [url.rpartition("/")[2] for url in changes] == ["pause", "resume", "run"]
            assert page.url.endswith("#/schedules")

            await until(lambda: JobRun.exists(finished_at__isnull=False))
            await button(page, "Run now").focus()
            await page.keyboard.down("Enter")
            for _ in range(5):
                await asyncio.sleep(0.1)
                await page.clock.run_for(1000)
                await page.keyboard.down("Enter")
            await page.keyboard.up("Enter")
            assert len(changes) == 4


async def test_a_double_click_on_delete_does_not_answer_its_own_question(office):
    async with office.running() as hub:
        await office.chat().ask("!cron add @daily tidy up")
        async with dashboard(hub, "schedules") as (page, changes):
            # On some screens the dialog's button comes to lie under the pointer. Here it does on any.
            await page.evaluate("""new MutationObserver(() => {
                const style = document.querySelector("dialog .danger")?.style;
                if (style) style.cssText = "position: fixed; inset: 0; width: 100vw; height: 100vh";
            }).observe(document.body, { childList: true })""")
            await press_twice(page, "Remove", page.get_by_role("dialog").wait_for, 1)
            await see(page, "Remove this job?")
            assert changes == []
            await page.get_by_role("dialog").get_by_role("button", name="Remove").click()
            await until(lambda: Job.exists(status="ended"))
