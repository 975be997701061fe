"""The outbox, towards an adapter that a third party installed."""

import pytest

from hub.api import Button, ChannelError, DeliveryFailed, File, RateLimited, Reply, Undeliverable
from hub.store.models import OutboxRow
from hub.store.transactions import atomic
from hub.testing import SkippingClock
from tests.fakes.pager import DESK
from tests.kit.adapters import install_adapter
from tests.kit.hub import hurried, settled
from tests.kit.scripts import script


@pytest.fixture(autouse=True)
def signal(office, tmp_path, monkeypatch):
    install_adapter(monkeypatch, tmp_path / "site", "pager", "tests.fakes.pager")
    (signal := tmp_path / "signal").touch()
    office.settings["channels"]["pager"] = {"allow": ["ada"], "signal": signal}
    return signal


async def test_an_adapter_from_an_entry_point_gets_only_what_it_can_take(office):
    async with office.running() as hub:
        pager = await hub.connections["pager"].channel()
        await pager.say(script({"say": "Begun."}, {"sleep": 0.5}, {"say": " Done."}))
        await settled()
        big = File("big.txt", await hub.blobs.put(b"x" * 101))
        await hub.outbox.put("card", DESK, Reply("Sure?", buttons=(Button("Yes", "yes:1"),), files=(big,)))
        await settled()
    assert pager.texts[0] == "Begun. Done." and "big.txt is not attached" in pager.texts[1]
    assert [post.buttons for post in pager.posts] == [(), ()]


async def test_rows_wait_for_their_channel_use_up_no_retries_and_show_their_newest_text(office, signal):
    clock = SkippingClock()
    signal.unlink()
    async with office.running(clock) as hub:
        for key, text in (("a", "old"), ("b", "second"), ("a", "first")):
            await hub.outbox.put(key, DESK, Reply(text))
    async with office.running(clock) as hub:
        clock.skip(7 * 86400)
        assert "No signal" in await office.chat().ask("!status")
        assert [row.failures for row in await OutboxRow.filter(address=DESK)] == [0, 0]
        signal.touch()
        async with hurried(clock):
            await settled()
        assert (await hub.connections["pager"].channel()).texts == ["first", "second"]


async def test_later_rows_wait_behind_a_failing_one_and_rate_limits_never_use_up_its_tries(office, monkeypatch):
    monkeypatch.setattr("hub.engine.outbox.outbox.MOST_FAILURES", 3)
    clock = SkippingClock()
    async with office.running(clock) as hub, hurried(clock):
        pager = await hub.connections["pager"].channel()
        pager.errors += [ChannelError("Try later."), OSError(), *[RateLimited(0)] * 5]
        for text in ("first", "second"):
            await hub.outbox.put(text, DESK, Reply(text))
        await settled()
    assert pager.texts == ["first", "second"]


@pytest.mark.parametrize(("refusals", "shown"), [(1, 1), (2, 0)])
async def test_a_refused_message_is_reported_once_and_holds_up_nothing(office, refusals, shown):
    failed = []
    async with office.running() as hub:
        hub.events.subscribe(DeliveryFailed, failed.append)
        pager = await hub.connections["pager"].channel()
        pager.errors += [Undeliverable("Too rude.")] * refusals
        await hub.outbox.put("rude", DESK, Reply("…"))
        await settled()
        await hub.outbox.put("next", DESK, Reply("next"))
        await settled()
    assert pager.texts == ["A message from the hub did not arrive here in full: Too rude."] * shown + ["next"]
    assert [(event.address, event.reason) for event in failed] == [(DESK, "Too rude.")] * refusals


async def test_nothing_is_sent_for_a_transaction_that_fails(office):
    async with office.running() as hub:

        @atomic
        async def change_of_mind():
            await hub.outbox.put("never", DESK, Reply("never"))
            raise LookupError

        with pytest.raises(LookupError):
            await change_of_mind()
        await hub.outbox.put("next", DESK, Reply("next"))
        await settled()
        assert (await hub.connections["pager"].channel()).texts == ["next"]
