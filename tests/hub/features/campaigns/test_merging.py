"""Phases side by side, and a branch that only ever moves forward."""

from itertools import pairwise

import pytest

from hub.execution.runner.checkouts import Checkout
from hub.execution.runner.errors import RunnerError
from tests.kit.campaigns import Watched, does, makes, on, outcomes, phase, phases_asked, plan, verdicts
from tests.kit.repos import git


def moved_only_forward(office, campaign):
    tips = git(office.shop, "rev-list", "--walk-reflogs", f"nightdesk/{campaign.id}").split()
    return len(tips) > 1 and all(git(office.shop, "merge-base", new, old) == old for new, old in pairwise(tips))


async def test_a_conflict_goes_to_the_agent_and_costs_no_attempt(office):
    go = office.folder / "go"
    office.rules(
        on("Right", {"write": "README.md", "text": "left right\n"}, holding="left a conflict in: README.md"),
        on("Right", {"wait_for": str(go)}, {"write": "README.md", "text": "right\n"}),
        on("Left", {"write": "README.md", "text": "left\n"}),
    )
    text = plan(phase("Left", "grep left README.md"), phase("Right", "grep right README.md", after="start"))
    async with office.running():
        campaign = await Watched.start(office, text)
        await campaign.once(lambda seen: outcomes(seen) == [("passed", 1), ("running", 0)])
        go.touch()
        ended = await campaign.rests()
    assert (ended["status"], outcomes(ended)) == ("completed", [("passed", 1), ("passed", 1)])
    assert campaign.show("README.md") == "left right"
    assert len({request["cwd"] for request in office.requests()}) == 2
    assert moved_only_forward(office, campaign)


async def test_a_late_sign_off_is_merged_with_what_passed_meanwhile(office):
    go = office.folder / "go"
    office.rules(does("Prose"), on("Code", {"wait_for": str(go)}, {"write": "code.txt"}))
    async with office.running():
        campaign = await Watched.start(office, plan(phase("Prose"), makes("Code", after="start")))
        await campaign.once(lambda seen: outcomes(seen) == [("unknown", 1), ("running", 0)])
        go.touch()
        await campaign.rests()
        await campaign.press("Sign off")
        ended = await campaign.once(lambda seen: seen["ended_at"])
    assert outcomes(ended) == [("signed_off", 1), ("passed", 1)]
    assert campaign.files == ["README.md", "code.txt", "prose.txt"]
    assert moved_only_forward(office, campaign)


async def test_a_rewound_history_and_an_open_rebase_are_put_right(office):
    office.rules(
        does("One"),
        on("Two", {"run": "git reset --hard HEAD~1; touch two.txt"}, holding="left a rebase half done"),
        on("Two", {"run": "git reset --hard HEAD~1; touch two.txt; mkdir .git/rebase-merge"}),
    )
    async with office.running():
        campaign = await Watched.start(office, plan(makes("One"), makes("Two")))
        ended = await campaign.rests()
    assert (ended["status"], verdicts(ended)) == ("completed", ["passed", "failed", "passed"])
    assert phases_asked(office) == ["One", "Two", "Two"]
    assert campaign.files == ["README.md", "one.txt", "two.txt"]
    assert moved_only_forward(office, campaign)


async def test_it_is_not_completed_while_its_branch_cannot_move(office):
    go = office.folder / "go"
    office.rules(on("One", {"wait_for": str(go)}, {"write": "one.txt"}))
    async with office.running() as hub:
        campaign = await Watched.start(office, plan(makes("One")))
        assert (await campaign.once(lambda seen: outcomes(seen) == [("running", 0)]))["reason"] == ""
        git(office.shop, "switch", f"nightdesk/{campaign.id}")
        go.touch()
        parked = await campaign.rests()
        assert (parked["status"], outcomes(parked)) == ("parked", [("passed", 1)])
        assert "is checked out" in (await campaign.chat.wait_for("needs a person"))["whole"]

        git(office.shop, "switch", "main")
        await campaign.press("Retry")
        assert (await campaign.once(lambda seen: seen["ended_at"]))["status"] == "completed"

        base = git(office.shop, "rev-parse", "main")
        with pytest.raises(RunnerError, match="does not build on"):
            await hub.runner.place_branch(Checkout(campaign.id, "shop", None, base), base)
    assert campaign.files == ["README.md", "one.txt"]
