"""Schedules as people meet them: on each platform, on the command line, and through restarts."""

import sys
from contextlib import AsyncExitStack

import pytest

from hub.features.schedules.models import Job, JobRun
from hub.testing import SkippingClock, until
from tests.fakes.slack import FakeSlack
from tests.hub.features.schedules.commanding import ran
from tests.hub.proof.kit import require_chromium
from tests.kit.platforms import PLATFORMS
from tests.kit.repos import make_repo
from tests.kit.scripts import script

PLAN = '## Greet\nSay hello.\n\n```proof\n[[check]]\nroute = "/"\ntext = "Hello there"\n```\n'
PAGE = "<!doctype html><title>Shop</title><h1>{}</h1><p>This shop sells oak tables, chairs and shelves.</p>"


async def test_a_reminder_asked_for_at_top_level_arrives_in_its_thread(office, connected):
    clock = SkippingClock()
    async with office.running(clock):
        said = await connected.mention('!cron add "in 20m" check the deploy')
        await connected.wait_for(said, "It runs once")
        clock.skip(1200)
        await connected.wait_for(said, "echo: check the deploy")


async def test_a_job_belongs_to_its_chat_and_stops_with_its_owners_rights(office):
    clock = SkippingClock()
    async with FakeSlack() as slack:
        office.connect(slack)
        async with office.running(clock):
            said = await slack.mention('!cron add "every 1h" report', user=slack.colleague)
            await slack.wait_for(said, "Next runs")
            job = await Job.get()
            await slack.wait_for(await slack.mention("!cron list"), job.id)
            await slack.wait_for(await slack.mention(f"!cron remove {job.id}", room=1), "There is no job")
        office.settings["channels"]["slack"]["allow"] = [slack.user]
        clock.skip(3600)
        async with office.running(clock):
            await slack.wait_for(said, "its owner is no longer allowed")
            await slack.wait_for(await slack.mention(f"!cron run {job.id}"), "cannot run")
    assert office.prompts == []


@pytest.mark.parametrize("fakes", [[FakeSlack], pytest.param(PLATFORMS, marks=pytest.mark.real)], ids=["slack", "each"])
async def test_a_scheduled_campaign_posts_screenshots_in_its_thread_after_a_restart(office, fakes):
    require_chromium()
    proof = f'[app]\nstart = "{sys.executable} -m http.server $PORT --bind 127.0.0.1"\nroutes = ["/"]\n'
    make_repo(office.shop, {"index.html": PAGE.format("Shop"), "proof.toml": proof, "TASK.md": PLAN})
    office.rules(("", [{"write": "index.html", "text": PAGE.format("Hello there")}, {"say": "Done."}]))
    office.workspace["pull_request"] = "off"
    clock, threads = SkippingClock(), {}
    async with AsyncExitStack() as stack:
        platforms = [await stack.enter_async_context(fake()) for fake in fakes]
        for platform in platforms:
            office.connect(platform)
        async with office.running(clock):
            for platform in platforms:
                threads[platform] = await platform.mention('!cron add "in 1h" !campaign start TASK.md')
                await platform.wait_for(threads[platform], "It runs once")
        clock.skip(3700)
        async with office.running(clock):
            for platform, said in threads.items():
                await platform.wait_for(said, "ran late")
                files = await until(lambda p=platform, s=said: [each.file for each in p.replies(s) if each.file], 150)
                assert files[0][1].startswith(b"\x89PNG")
            await until(lambda: JobRun.filter(status="completed").offset(len(fakes) - 1))


async def test_the_command_line_and_a_kill_in_the_middle_of_a_run(office):
    office.workspace["mode"] = "trusted"
    async with office.process():
        await ran(office, "heartbeat", "add", "look", "at", "CI", "--every", "9h")
        await ran(office, "nudge", "ship it", "--idle", "5h", "--to", "terminal:other")
        watch = await ran(office, "watch", "--run", "false", "--until", "0")
        assert (await ran(office, "cron", "pause", watch["id"]))["status"] == "paused"
        job = await ran(
            office, "cron", "add", "in 1s", script({"wait_for": "go"}, {"say": "Reminded."}), "--to", "web:main"
        )
        await office.prompted()
    (office.shop / "go").touch()
    async with office.running():
        await office.chat().wait_for("Reminded.")
        await until(lambda: JobRun.exists(job_id=job["id"], finished_at__isnull=False))
        assert [run["status"] for run in await ran(office, "cron", "history", job["id"])] == ["completed"]
        assert sorted(job["kind"] for job in await ran(office, "cron", "list")) == ["heartbeat", "nudge", "watch"]
        assert (await office.command("cron", "add", "in 1s", "x", "--to", "nowhere:1"))[0] == 2
