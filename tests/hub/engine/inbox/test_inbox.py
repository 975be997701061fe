"""What the hub takes in, and its limits."""

from hub.core.address import Address
from hub.core.messages import Addressee, Inbound, Sender
from hub.engine.inbox.dispatch import LONGEST_MESSAGE
from hub.settings.loading import OPERATOR
from hub.testing import SkippingClock
from tests.kit.hub import settled

THREAD = Address("web", "room", "thread")


def message(key, text, **fields):
    return Inbound(key, THREAD, Sender(OPERATOR), text, private=True, **fields)


async def test_a_repeated_delivery_is_one_turn_after_six_minutes_and_a_restart_too(office):
    clock = SkippingClock()
    async with office.running(clock) as hub:
        for _ in range(2):
            await hub.inbox.receive(message("1", "hello"))
        await settled()
    clock.skip(360)
    async with office.running(clock) as hub:
        await hub.inbox.receive(message("1", "hello"))
        await settled()
    assert office.asked == ["hello"]


async def test_a_follow_up_counts_though_its_threads_session_is_not_open_yet(office):
    async with office.running() as hub:
        await hub.inbox.receive(message("0", "talk from before", addressee=Addressee.NOBODY))
        await hub.inbox.receive(message("1", "first"))
        await hub.inbox.receive(message("2", "second", addressee=Addressee.NOBODY))
        await settled()
    assert office.asked == ["first", "second"]


async def test_what_was_stored_and_not_handled_is_handled_at_the_next_start(office):
    async with office.running() as hub:
        await hub.inbox.close()
        await hub.inbox.receive(message("1", "odd \0 text \ud800", quoted="an earlier\nmessage"))
    async with office.running():
        await settled()
    [prompt] = office.prompts
    assert "> an earlier\n> message" in prompt and prompt.endswith("odd  text \ufffd")


async def test_a_message_past_a_limit_is_refused_aloud_and_stop_never_is(office):
    office.settings["budget"] = {"messages_per_minute": 1}
    chat, clock = office.chat(), SkippingClock()
    async with office.running(clock):
        assert "more than 200,000 characters" in await chat.ask("x" * (LONGEST_MESSAGE + 1))
        assert await chat.ask("!queue") == "Nothing is queued."
        assert "your rate limit is 1 a minute" in await chat.ask("!queue")
        assert await chat.ask("!stop") == "Nothing is running here."
        clock.skip(60)
        assert await chat.ask("!queue") == "Nothing is queued."
    assert office.prompts == []
