"""Limits park a campaign, and what is no fault of the work costs no attempt."""

from hub.store.models import Approval
from hub.testing import SkippingClock, until
from tests.kit.campaigns import Watched, does, makes, on, outcomes, phase, plan

ONE = plan(makes("One"))
RATE_LIMIT = {"error": "429 rate limit exceeded"}


async def test_time_runs_out_only_while_it_runs_and_then_money_does_and_a_retry_grants_more(office):
    # The agent says where its counter stands when it resumes, so the cost is exact.
    office.agent["command"] += ["--on", 'session/resume=[{"usage": {"cost": 0}}]']
    office.rules(on("One", {"sleep": 600}))
    async with office.running(clock := SkippingClock()):
        campaign = await Watched.start(office, plan(makes("One"), time="30m", budget_usd=2))
        await office.prompted()
        await campaign.chat.ask("!campaign pause")
        await campaign.chat.wait_for("Stopped by its campaign")
        clock.skip(7200)
        await campaign.chat.ask("!campaign resume")
        await office.prompted(2)
        clock.skip(25 * 60)
        await campaign.chat.wait_for("80% of its time budget")
        assert (await campaign.read())["status"] == "running"
        clock.skip(5 * 60)
        assert "out of time" in (await campaign.rests())["phases"][0]["reason"]

        office.rules(on("One", {"usage": {"cost": 2.5}}, {"sleep": 600}))
        await campaign.press("Retry")
        await campaign.chat.wait_for("**One**: Stopped: the campaign's budget is used up ($2.50 of $2.00)")

        office.rules(on("One", {"usage": {"cost": 1}}, {"write": "one.txt"}))
        await campaign.press("Retry")
        ended = await campaign.rests()
        assert (ended["status"], outcomes(ended), ended["cost_usd"]) == ("completed", [("passed", 1)], 3.5)
        assert "$3.50" in (await campaign.chat.wait_for("It ran"))["whole"]


async def test_a_full_context_goes_on_in_fresh_sessions_from_the_ledger(office):
    office.agent["command"] += ["--remember", "neither"]
    note = {"mcp": "ledger", "arguments": {"kind": "next_step", "text": "write the file"}}
    office.rules(does("One", holding="begun and cut off"), on("One", note, {"error": "prompt is too long"}))
    async with office.running():
        ended = await (await Watched.start(office, ONE)).rests()
    assert outcomes(ended) == [("passed", 1)]
    assert len({request["session"] for request in office.requests()}) == 3
    assert "Next step: write the file" in office.prompts[-1]


async def test_a_rate_limit_switches_to_the_fallback(office):
    office.add_agent("spare", {"write": "one.txt"})
    office.agent["fallback"], office.workspace["agent"] = "spare", "scripted"
    office.rules(on("One", RATE_LIMIT))
    async with office.running():
        campaign = await Watched.start(office, ONE)
        assert outcomes(await campaign.rests()) == [("passed", 1)]
        assert await campaign.chat.wait_for("`spare` took over")


async def test_with_no_fallback_it_pauses_and_resumes_by_itself_even_after_a_restart(office):
    office.rules(on("One", RATE_LIMIT))
    async with office.running(clock := SkippingClock()):
        campaign = await Watched.start(office, ONE)
        await campaign.once(lambda seen: "by itself after 10s" in seen["reason"])
        clock.skip(10)
        paused = await campaign.once(lambda seen: "by itself after 20s" in seen["reason"])
        assert (paused["status"], outcomes(paused)) == ("paused", [("running", 0)])
    office.rules(does("One"))
    async with office.running(clock):
        clock.skip(20)
        assert outcomes(await campaign.rests()) == [("passed", 1)]


async def test_an_unanswered_approval_parks_the_phase_until_someone_answers(office):
    office.rules(on("One", {"ask": "git push", "then": [{"write": "one.txt"}]}))
    async with office.running(clock := SkippingClock()):
        campaign = await Watched.start(office, ONE)

        async def parks():
            await campaign.once(lambda seen: seen["approvals"])
            clock.skip(3600)
            assert "waits for an answer" in (await campaign.rests())["phases"][0]["reason"]

        await parks()
        assert "Allow or deny it" in await campaign.chat.ask("!campaign retry")

        # A pause ends the turn, and with it the request. After the pause the agent asks anew.
        await campaign.chat.ask("!campaign pause")
        await until(lambda: Approval.exists(state="lapsed"))
        await campaign.chat.ask("!campaign resume")
        await parks()

        await campaign.press("Allow")
        assert outcomes(await campaign.once(lambda seen: seen["ended_at"])) == [("passed", 1)]
    assert len(office.prompts) == 2


async def test_an_agent_that_dies_uses_attempts_and_one_that_is_signed_out_does_not(office):
    office.rules(on("Dies", {"write": "half.txt"}, {"exit": 1}), on("Out", {"error": "Sign in", "code": -32000}))
    async with office.running():
        campaign = await Watched.start(office, plan(phase("Dies"), makes("Out", after="start"), attempts=2))
        parked = await campaign.rests()
    assert (outcomes(parked), parked["verdicts"]) == ([("parked", 2), ("parked", 0)], [])
