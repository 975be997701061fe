import asyncio

from hub.core.lanes import Lanes
from hub.testing import ManualClock


def lanes_that_note(clock, drain=lambda: asyncio.sleep(0)):
    begun = []

    async def note(key):
        begun.append((key, clock.monotonic()))
        await drain()

    return Lanes("test", note, clock), begun


async def test_wakes_during_a_drain_cause_one_more_and_other_keys_do_not_wait():
    clock = ManualClock()
    lanes, begun = lanes_that_note(clock, lambda: clock.sleep(5))
    lanes.wake("a")
    await clock.advance(1)
    for key in "aab":
        lanes.wake(key)
    await clock.advance(60)
    assert begun == [("a", 0), ("b", 1), ("a", 5)]


async def test_the_earliest_timer_counts():
    clock = ManualClock()
    lanes, begun = lanes_that_note(clock)
    for seconds in (300, 1, 2):
        lanes.wake_later("a", seconds)
    await clock.advance(600)
    assert begun == [("a", 1)]


async def test_a_drain_that_fails_is_tried_again_ever_more_slowly():
    async def fail():
        raise OSError("No space left on device")

    clock = ManualClock()
    lanes, begun = lanes_that_note(clock, fail)
    lanes.wake("a")
    await clock.advance(4)
    await lanes.close()
    assert [at for _, at in begun] == [0, 0.5, 1.5, 3.5]
