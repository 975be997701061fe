"""Places, in the orders of events that are hard to bring about in a whole hub."""

import asyncio
from contextlib import ExitStack
from unittest.mock import Mock

import pytest

from hub.core.errors import NightdeskError
from hub.engine.turns.slots import MOST_SETUPS_WITHOUT_A_SLOT, SLOW_SETUP, AgentSlots, Slot
from hub.testing import SkippingClock, until


@pytest.fixture
def clock():
    return SkippingClock()


@pytest.fixture
def new_slot(clock):
    places = {"agent": AgentSlots(1)}
    return lambda: Slot(places, Mock(), clock)


async def test_a_call_that_the_agent_gives_up_counts_its_turn_again(new_slot):
    first, second, third = new_slot(), new_slot(), new_slot()

    async def call():
        async with first.waiting():
            await asyncio.Event().wait()

    await first.take("agent")
    with first.prompting():
        calling = asyncio.create_task(call())
        await second.take("agent")
        calling.cancel()
        await asyncio.wait([calling])
        second.release()
        assert third.must_wait_for("agent")
    first.release()
    assert not third.must_wait_for("agent")


async def test_a_call_that_fails_takes_the_place_again(new_slot):
    first, second = new_slot(), new_slot()
    await first.take("agent")
    with first.prompting(), pytest.raises(NightdeskError):
        async with first.waiting():
            assert not second.must_wait_for("agent")
            raise NightdeskError("The gate could not run.")
    assert second.must_wait_for("agent")


async def test_a_burst_does_not_start_all_its_set_ups_at_once(new_slot, clock):
    with ExitStack() as setups:
        for _ in range(MOST_SETUPS_WITHOUT_A_SLOT + 1):
            slot = new_slot()
            await until(lambda: not new_slot().must_wait_for("agent"))
            await slot.take("agent")
            setups.enter_context(slot.setting_up())
            clock.skip(SLOW_SETUP)
        passed = asyncio.Event()
        clock.call_later(0.01, passed.set)
        await passed.wait()
        assert new_slot().must_wait_for("agent")
