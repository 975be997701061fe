import pytest

from hub.core.errors import InputError
from hub.features.campaigns.models import Phase, PhaseStatus
from hub.features.ledger.models import LedgerEntry
from tests.kit.campaigns import Watched, makes, plan
from tests.kit.repos import make_repo
from tests.kit.scripts import script


def entry(kind, text, **more):
    return {"mcp": "ledger", "arguments": {"kind": kind, "text": text, **more}}


async def test_an_agent_writes_it_a_person_reads_it_and_each_turn_holds_it(office):
    chat = office.chat()
    async with office.running():
        assert await chat.ask("!ledger") == "The work ledger is empty."
        await chat.ask(
            script(
                entry("goal", "Speed up search"),
                entry("phase", "measuring", reason="first things first", cause="plan"),
                entry("phase", "fixing", reason="the cause is known", cause="progress"),
                entry("next_step", "profile"),
                entry("next_step", "add an\nindex"),
                entry("rejected", "a cache", reason="stale results"),
                entry("artifact", "bench.txt"),
            )
        )
        refusals = await chat.ask(script(entry("phase", "done", reason="just so"), entry("rejected", "a rewrite")))
        assert "cannot move without a reason" in refusals and "why the approach was rejected" in refusals
        lines = [
            "Goal: Speed up search",
            "Phase: fixing (progress: the cause is known)",
            "Next step: add an index",
            "Tried and rejected: a cache (stale results)",
            "Artifact: bench.txt",
        ]
        assert (await chat.ask("!ledger")).replace("\\", "") == "\n".join(f"- {line}" for line in lines)
        assert "\n".join(["[work ledger]", *lines, "[/work ledger]"]) in office.prompts[-1]
        assert await office.chat("other").ask("!ledger") == "The work ledger is empty."


async def test_neither_an_agent_nor_the_hubs_own_code_moves_a_phase_without_a_stored_reason(office):
    make_repo(office.shop)
    office.rules(("", [entry("phase", "One: passed", reason="trust me", cause="verdict"), {"sleep": 600}]))
    async with office.running():
        campaign = await Watched.start(office, plan(makes("One"), makes("Two", after="start")))
        await campaign.chat.wait_for("the hub keeps the goal and moves the phases")
        shown = await campaign.chat.ask("!ledger")
        assert "One: running" in shown and "Two: running" in shown

        phase, goal = await Phase.get(number=0), await LedgerEntry.get(kind="goal")
        phase.status = PhaseStatus.PASSED
        for reason in (phase.moved_by, None, goal.id, 10**6):
            phase.moved_by = reason
            with pytest.raises(InputError, match="without a reason in the ledger"):
                await phase.save()
        assert (await Phase.get(number=0)).status is PhaseStatus.RUNNING
