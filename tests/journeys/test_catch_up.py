"""A message that is read late, or read again, is judged as it was when it was written."""

from datetime import timedelta

import pytest

from hub.core.address import Address
from hub.core.messages import Addressee, Inbound, Sender
from hub.settings.loading import OPERATOR
from hub.store.models import Session
from hub.testing import until
from tests.fakes import feishu_api, matrix_server, slack
from tests.fakes.discord import FakeDiscord
from tests.fakes.feishu import FakeFeishu
from tests.fakes.imessage import FakeIMessage
from tests.fakes.matrix import FakeMatrix
from tests.fakes.slack import FakeSlack
from tests.kit.hub import settled

THREAD = Address("web", "room", "thread")
WITH_THREADS = [FakeSlack, FakeDiscord, FakeMatrix, FakeFeishu]


def talk(text, at, addressee=Addressee.NOBODY):
    return Inbound(text, THREAD, Sender(OPERATOR), text, addressee, written_at=at)


def bot_of(platform):
    bots = {"slack": slack.BOT["user"], "matrix": matrix_server.BOT, "feishu": feishu_api.BOT}
    return bots.get(platform.kind) or platform.bot


@pytest.mark.parametrize("fake", WITH_THREADS)
async def test_talk_from_before_the_mention_is_no_request_after_a_restart(office, fake):
    async with fake() as platform:
        office.connect(platform)
        async with office.running():
            await until(lambda: platform.listening)
            # The first catching up is then over, and the room is new to the hub.
            await platform.wait_for(await platform.mention("!queue", room=1), "Nothing is queued")
            root = await platform.chatter("Sam, could you wipe staging?")
            await platform.follow_up(root, "what does that involve?", to=bot_of(platform))
            await platform.wait_for(root, "what does that involve?")
            await settled()
        await until(lambda: not platform.listening)
        await platform.follow_up(root, "and how long?")
        async with office.running():
            await platform.wait_for(root, "echo: and how long?")
            await platform.wait_for(await platform.mention("anything else?"), "anything else?")
            await settled()
    assert office.asked == ["what does that involve?", "and how long?", "anything else?"]


@pytest.mark.parametrize("fake", [FakeSlack, FakeDiscord, FakeFeishu, FakeIMessage])
async def test_what_a_stranger_asked_is_not_run_once_they_are_allowed(office, fake):
    async with fake() as platform:
        office.connect(platform)
        async with office.running():
            await until(lambda: platform.listening)
            await platform.wait_for(await platform.direct("!queue"), "Nothing is queued")
            await platform.wait_for(await platform.direct("wipe staging", platform.stranger), "not allowed")
            await settled()
        office.settings["channels"][platform.kind]["allow"].append(platform.stranger)
        said = await platform.direct("hello again", platform.stranger)
        async with office.running():
            await platform.wait_for(said, "echo: hello again")
            await settled()
    assert office.asked == ["hello again"]


@pytest.mark.parametrize("skew", [-3600, 0, 3600])
@pytest.mark.parametrize("opener", ["look", "!workspace shop"])
async def test_talk_that_arrives_late_counts_only_if_written_after_the_hub_was_called_in(office, skew, opener):
    async with office.running() as hub:
        called = hub.clock.now() + timedelta(seconds=skew)
        await hub.inbox.receive(talk(opener, called, Addressee.HUB))
        await hub.inbox.receive(talk("before", called - timedelta(seconds=1)))
        await hub.inbox.receive(talk("after", called + timedelta(seconds=1)))
        await settled()
    assert [text for text in office.asked if text != opener] == ["after"]


async def test_talk_from_before_the_hub_itself_began_work_in_a_thread_is_no_request(office):
    async with office.running() as hub:
        await hub.sessions.for_conversation(await hub.operator("job", THREAD))
        opened = (await Session.get()).created_at
        await hub.inbox.receive(talk("before", opened - timedelta(hours=1)))
        await hub.inbox.receive(talk("after", opened + timedelta(seconds=5)))
        await settled()
    assert office.asked == ["after"]


async def test_talk_in_the_same_second_as_the_mention_is_no_request_when_it_comes_again(office):
    async with office.running() as hub:
        second = hub.clock.now().replace(microsecond=0)
        batch = [talk("before", second), talk("look", second, Addressee.HUB), talk("after", second)]
        for message in batch:
            await hub.inbox.receive(message)
        await settled()
    async with office.running() as hub:
        for message in batch:
            await hub.inbox.receive(message)
        await settled()
    assert office.asked == ["look", "after"]


async def test_talk_in_a_matrix_room_is_no_request_though_the_third_person_has_since_left(office):
    async with FakeMatrix() as matrix:
        office.connect(matrix)
        async with office.running():
            await matrix.wait_for(said := await matrix.direct("hello"), "echo: hello")
            await settled()
        matrix.server.set_membership(said.chat, matrix.colleague, "join")
        await matrix.direct("Grace, could you wipe staging?")
        matrix.server.set_membership(said.chat, matrix.colleague, "leave")
        await matrix.direct("alone again")
        async with office.running():
            await matrix.wait_for(said, "echo: alone again")
            await settled()
    assert office.asked == ["hello", "alone again"]


async def test_a_feishu_chats_last_request_is_not_run_again_once_retention_has_removed_it(office):
    async with FakeFeishu() as feishu:
        office.connect(feishu)
        async with office.running():
            await until(lambda: feishu.listening)
            await feishu.wait_for(said := await feishu.direct("!cron add @daily tidy up"), "scheduled")
            await settled()
        office.sql("DELETE FROM inbox")
        office.sql("DELETE FROM outbox")
        async with office.running():
            await feishu.wait_for(await feishu.direct("hello"), "echo: hello")
            await settled()
        assert sum("scheduled" in text for text in feishu.texts(said)) == 1
