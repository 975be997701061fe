import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hub.api import Pace
from hub.engine.outbox.pacing import Pacer
from hub.testing import ManualClock

CHAT, OVERALL = Pace("chat", interval=1, burst=2), Pace("overall", interval=10, burst=3)


async def test_a_burst_passes_and_the_rest_go_one_to_an_interval():
    clock, times = ManualClock(), []
    pacer = Pacer(clock)

    async def call():
        await pacer.take([CHAT])
        times.append(clock.monotonic())

    calls = asyncio.gather(*(call() for _ in range(5)))
    await clock.advance(10)
    await calls
    assert times == [0, 0, 1, 2, 3]


async def test_a_crowd_goes_in_order_and_a_slow_chat_holds_up_no_other():
    clock, went = ManualClock(), []
    pacer, overall = Pacer(clock), Pace("overall", interval=1, burst=1)

    async def call(chat):
        await pacer.take([Pace(chat, interval=50, burst=1), overall])
        went.append((chat, clock.monotonic()))

    calls = asyncio.gather(*map(call, "aabcd"))
    await clock.advance(100)
    await calls
    assert went == [("a", 0), ("b", 1), ("c", 2), ("d", 3), ("a", 50)]


def test_a_call_takes_from_all_its_buckets_or_from_none():
    pacer = Pacer(ManualClock())
    assert [pacer.try_take([CHAT, OVERALL]) for _ in range(4)] == [0, 0, 1, 1]
    assert [pacer.try_take([OVERALL]) for _ in range(2)] == [0, 10]


def test_progress_leaves_room_for_an_answer():
    pacer = Pacer(ManualClock())
    assert [pacer.try_take([CHAT], spare=True) for _ in range(2)] == [0, 1]
    assert pacer.try_take([CHAT]) == 0


def test_a_rate_error_empties_the_bucket_for_as_long_as_it_says_at_any_speed():
    pacer = Pacer(ManualClock(), speed=100)
    pacer.pause([CHAT], 30)
    assert pacer.try_take([CHAT]) == pytest.approx(30)
    assert pacer.try_take([OVERALL]) == 0


@given(st.lists(st.floats(0, 3), max_size=40))
def test_no_stretch_of_time_holds_more_than_its_burst_and_its_refill(gaps):
    async def taken():
        clock, times = ManualClock(), []
        pacer = Pacer(clock)
        for gap in gaps:
            await clock.advance(gap)
            if not pacer.try_take([CHAT]):
                times.append(clock.monotonic())
        return times

    times = asyncio.run(taken())
    for last, end in enumerate(times):
        for first, start in enumerate(times[:last]):
            assert last - first + 1 <= CHAT.burst + (end - start) / CHAT.interval + 1e-5
