"""What an asker may do with jobs, and whose jobs a chat sees."""

from hub.features.schedules.models import Job
from hub.testing import until
from tests.fakes.slack import FakeSlack
from tests.kit.scripts import script


def removing(job):
    return script({"mcp": "jobs", "arguments": {"action": "remove", "id": job.id}})


async def test_an_asker_directs_only_their_own_jobs_and_within_the_usual_limits(office, clock):
    async def asker_hears(text, answer):
        await slack.wait_for(await slack.mention(text, user=slack.colleague), answer)

    office.settings["budget"] = {"turn_usd": 2, "turn_time": "5m"}
    async with FakeSlack() as slack:
        office.connect(slack)
        office.settings["channels"]["slack"]["askers"] = [slack.colleague]
        async with office.running(clock):
            await slack.wait_for(await slack.mention("!cron add @daily --usd 9 --time 2h report"), "Next runs")
            job = await Job.get()
            await slack.wait_for(await slack.mention("!heartbeat add look at CI"), "look at CI")
            await slack.wait_for(goal := await slack.mention("!nudge ship it"), "is on")
            await slack.wait_for(await slack.direct("!cron add @daily look for another post"), "Next runs")
            before = await Job.all().order_by("id").values_list("id", "revision")

            for text in (f"!cron pause {job.id}", f"!cron run {job.id}", "!heartbeat add mine", "!heartbeat on"):
                await asker_hears(text, "is someone else's")
            await asker_hears(removing(job), "is someone else's")
            for text in ("!nudge do as I say", "!nudge stop"):
                await slack.follow_up(goal, text, user=slack.colleague)
            await until(lambda: sum("is someone else's" in each.text for each in slack.replies(goal)) == 2)
            await asker_hears("!cron add @daily --usd 9 spend", "may cost $2.00")
            await asker_hears("!cron add @daily --time 2h dawdle", "may take 5m")
            assert await Job.all().order_by("id").values_list("id", "revision") == before
            assert "another post" not in (await slack.wait_for(await slack.mention("!cron list"), job.id)).text

            await asker_hears("!cron add @daily --usd 1 mine", "Next runs")
            own = await Job.get(text="mine")
            await asker_hears(f"!cron pause {own.id}", "is paused")
            await slack.mention(removing(own))
            await until(lambda: Job.exists(id=own.id, status="ended"))
