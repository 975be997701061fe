"""A phase that changes nothing waits for a person, even if its checks hold."""

import json

from tests.kit.campaigns import Watched, does, makes, on, outcomes, phase, plan


async def test_a_later_phase_waits_through_a_retry_and_a_restart_until_it_is_signed_off(office):
    office.rules(does("One"), on("Two", {"say": "Done."}), does("Three"))
    async with office.running():
        campaign = await Watched.start(office, plan(makes("One"), phase("Two", "test -f one.txt"), makes("Three")))
        parked = await campaign.rests()
        assert (parked["status"], outcomes(parked)) == ("parked", [("passed", 1), ("unknown", 1), ("waiting", 0)])
        assert "changed nothing" in parked["phases"][1]["reason"]
        office.rules(on("Two", {"write": "TASK.md", "text": "- [x] Two"}), does("Three"))
        await campaign.press("Retry")
        await campaign.once(lambda seen: seen["status"] == "parked" and outcomes(seen)[1] == ("unknown", 2))
    async with office.running():
        assert (await campaign.read())["status"] == "parked"
        await campaign.press("Sign off")
        ended = await campaign.once(lambda seen: seen["ended_at"])
    assert (ended["status"], outcomes(ended)) == ("completed", [("passed", 1), ("signed_off", 2), ("passed", 1)])


async def test_run_exits_with_1_and_a_sign_off_ends_the_campaign(office):
    (task := office.folder / "TASK.md").write_text(plan(phase("One", "test -f README.md")))
    office.rules(on("One", {"run": "git -c user.name=A -c user.email=a@example.org commit --allow-empty -m Done"}))
    async with office.running():
        code, output, _ = await office.command("run", task, "--json")
        result = json.loads(output)
        assert (code, result["status"]) == (1, "parked")
        assert (await office.command("campaign", "sign-off", result["id"]))[0] == 0
        ended = await Watched(office, result["id"]).once(lambda seen: seen["ended_at"])
    assert (ended["status"], outcomes(ended)) == ("completed", [("signed_off", 1)])
