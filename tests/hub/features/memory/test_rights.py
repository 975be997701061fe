"""What someone who may only ask can change in the memory."""

from dataclasses import replace

import pytest

from hub.core.errors import InputError
from hub.core.turns import Role
from hub.features.memory.models import Proposal, ProposalState
from tests.hub.features.memory.rig import calling

SKILL = {"name": "release", "description": "How to release.", "body": "Tag it."}


def asker(rig, person=None):
    return replace(rig.asker("room", person), role=Role.ASKER)


async def test_an_asker_removes_no_global_lesson(rig):
    async with rig.running() as hub:
        lesson = (await rig.command("!lesson --global never push to main")).split("`")[1]
        for name, rest in [("forget", "push main"), ("forget", lesson), ("lesson", f"--replaces {lesson} push away")]:
            with pytest.raises(InputError, match="role approver"):
                await hub.commands.run(asker(rig), name, rest)
        assert "role approver" in await rig.say(calling("forget", what=lesson))
        assert "never push to main" in await rig.command("!lesson")


async def test_an_asker_accepts_a_skill_only_for_their_own_chats(rig):
    async with rig.running() as hub:
        await rig.say(calling("propose_skill", **SKILL), chat="shared")
        await rig.say(calling("propose_skill", **SKILL), person=4)
        shared, own = [card.buttons[0]["token"] for card in await rig.cards()]
        for person, token in [(4, shared), (5, own)]:
            with pytest.raises(InputError, match="role approver"):
                await hub.commands.press(asker(rig, person), token)
        await hub.commands.press(asker(rig, 4), own)
        assert await Proposal.filter(state=ProposalState.ACCEPTED).count() == 1
