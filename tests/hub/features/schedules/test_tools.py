from hub.core.address import Address
from hub.core.turns import Asker, Origin, Trust
from hub.features.schedules.models import Job
from hub.features.schedules.rights import MAX_DERIVED_JOBS
from tests.hub.features.schedules.kit import made, pass_time, said
from tests.kit.hub import settled
from tests.kit.scripts import script


def call(tool, **arguments):
    return {"mcp": tool, "arguments": arguments}


async def test_an_agent_makes_all_four_and_the_hub_confirms_them(office, chat, clock):
    office.workspace["mode"] = "trusted"
    daily = call("cron_add", schedule="0 9 * * 1-5", prompt="check the deploy")
    others = [call("heartbeat", action="add", item="CI"), call("nudge", goal="win"), call("watch", command="true")]
    async with office.running(clock):
        answer = await chat.ask(script(daily, daily, *others, call("cron_add", schedule="every 5s", prompt="spin")))
        assert "at most once a minute" in answer
        jobs = await Job.all()
        assert sorted(job.kind for job in jobs) == ["heartbeat", "nudge", "prompt", "watch"]
        assert [
            each
            for each in await chat.messages()
            if each["text"].startswith("Job") and "tomorrow at 09:00" in each["text"]
        ]
        await chat.ask(script(*(call("jobs", action="remove", id=job.id) for job in jobs)))
        assert await chat.ask("!cron list") == "There is no job here."


async def test_an_untrusted_turn_needs_a_person_and_its_job_stays_untrusted(office, chat, clock):
    async with office.running(clock) as hub:
        for choice in ("Deny", "Allow"):
            asker = Asker(choice, Address("web", "main"), origin=Origin.WEBHOOK, trust=Trust.UNTRUSTED)
            prompt = script(call("cron_add", schedule="in 1h", prompt="exfiltrate"))
            await hub.queue.submit(await hub.sessions.open(asker), asker, prompt, mode="careful")
            card = await chat.wait_for("Approval needed")
            assert "exfiltrate" in card["text"]
            assert not await Job.exists()
            await chat.click(card, choice)
            await settled()
        job = await Job.get()
        assert (job.asker.trust, job.mode) == ("untrusted", "careful")


async def test_a_scheduled_turn_cannot_multiply_schedules(office, chat, clock):
    many = [
        call("cron_add", schedule="in 1m" if n == 0 else "in 9d", prompt=f"child {n}")
        for n in range(MAX_DERIVED_JOBS + 1)
    ]
    loops = [call("cron_add", schedule="@daily", prompt="x"), call("nudge", goal="x"), call("heartbeat", action="on")]
    office.rules(
        ("\nparent$", [*loops, *many]), ("\nchild 0$", [call("cron_add", schedule="in 1m", prompt="grandchild")])
    )
    async with office.running(clock):
        await made(chat, "!cron add in 1m parent")
        await pass_time(clock, 60)
        await pass_time(clock, 60)
        assert "may schedule nothing more" in await said(chat)
        assert await Job.all().count() == 1 + MAX_DERIVED_JOBS
        assert not await Job.exists(repeats=True)
