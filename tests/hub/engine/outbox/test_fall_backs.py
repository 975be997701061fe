"""A whole hub on a platform with no edits, threads or buttons."""

import re

import pytest

from hub.api import Address, File, Reply
from hub.store.models import Approval
from hub.testing import Fault, SkippingClock, until
from tests.fakes.imessage import FakeIMessage
from tests.kit.hub import hurried, settled
from tests.kit.scripts import script


@pytest.fixture
async def plain(office):
    async with FakeIMessage(SkippingClock()) as platform:
        office.connect(platform)
        yield platform
        assert platform.violations == []


async def numbers_for(platform, said, command):
    card = await platform.wait_for(said, f"\n{command}\n")
    return {label: number for number, label in re.findall(r"(\d+) (Allow|Deny)", card.text)}


async def states():
    return {re.search(r"make (\w+)", approval.request)[1]: approval.state for approval in await Approval.all()}


async def test_a_slow_answer_is_one_message(office, plain):
    async with office.running(plain.clock):
        said = await plain.direct(script({"say": "Begun."}, {"tool": "Read"}, {"sleep": 0.6}, {"say": "Done."}))
        await plain.wait_for(said, "Done.")
        await settled()
    assert len(plain.shown) == 1 and "Begun." in plain.shown[0].text


async def test_a_number_decides_one_card_and_only_from_someone_allowed(office, plain):
    async with office.running(plain.clock):
        said = await plain.mention(script({"ask": "make stage"}, {"ask": "make deploy"}))
        first = await numbers_for(plain, said, "make stage")
        assert first["Allow"] == "1" and "Address the bot" in plain.shown[0].text
        await plain.chatter(first["Deny"])
        await plain.mention(first["Deny"], plain.stranger)
        await plain.mention(first["Allow"])
        second = await numbers_for(plain, said, "make deploy")
        await plain.mention(first["Allow"], plain.colleague)
        await plain.mention(f"{second['Deny']}.")
        await plain.wait_for(said, "Denied by")
        await settled()
        assert await states() == {"stage": "allowed", "deploy": "denied"}
        assert sum("Reply with a number" in shown.text for shown in plain.shown) == 2

        plain.clock.skip(3600)
        said = await plain.mention(script({"ask": "make again"}))
        assert (await numbers_for(plain, said, "make again"))["Allow"] == "1"


async def test_nothing_is_said_twice_when_answers_are_lost(office, plain):
    said = await plain.direct("hello")
    async with office.running(plain.clock) as hub, hurried(plain.clock):
        plain.faults += [Fault.LOST_ANSWER, Fault.SERVER_ERROR, Fault.LOST_ANSWER]
        log = File("build.log", await hub.blobs.put(b"all well"))
        await hub.outbox.put("result", Address(plain.kind, said.chat), Reply("It is built.", files=(log,)))
        await until(lambda: not plain.faults)
        await settled()
    assert [(shown.text, shown.file) for shown in plain.shown] == [
        ("It is built.", None),
        ("", ("build.log", b"all well")),
    ]
