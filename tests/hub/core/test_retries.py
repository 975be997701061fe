import asyncio

import pytest

from hub.api import ChannelError, RateLimited, Undeliverable, retry


class Flaky:
    """Raises its errors in turn, and then succeeds."""

    def __init__(self, *errors):
        self.errors = list(errors)
        self.pauses = []

    async def call(self):
        if self.errors:
            raise self.errors.pop(0)
        return "done"

    async def sleep(self, seconds):
        self.pauses.append(seconds)

    async def run(self, **options):
        return await retry(lambda: self.call(), self.sleep, on=ChannelError, **options)


async def test_the_pause_doubles_and_a_rate_limit_sets_its_own():
    flaky = Flaky(ChannelError("a"), ChannelError("b"), RateLimited(7))
    assert await flaky.run() == "done"
    assert flaky.pauses == [0.5, 1, 7]


async def test_the_last_try_raises_its_own_error_with_no_pause():
    flaky = Flaky(RateLimited(7), ChannelError("last"))
    with pytest.raises(ChannelError, match="last"):
        await flaky.run(tries=2)
    assert flaky.pauses == [7]


async def test_no_pause_is_asked_for_after_the_last_try():
    flaky = Flaky(ChannelError("a"), ChannelError("last"))
    with pytest.raises(ChannelError, match="last"):
        await flaky.run(tries=2, pause=lambda failures: [3][failures - 1])
    assert flaky.pauses == [3]


async def test_a_rate_limit_that_is_not_counted_uses_up_no_try():
    failure = ChannelError("a")
    flaky = Flaky(RateLimited(7), RateLimited(8), failure)
    reported = []
    assert await flaky.run(tries=2, count_rate_limits=False, on_failure=reported.append) == "done"
    assert flaky.pauses == [7, 8, 0.5]
    assert reported == [failure]


@pytest.mark.parametrize("error", [Undeliverable("no"), ValueError(), asyncio.CancelledError()])
async def test_other_errors_are_raised_at_once(error):
    flaky = Flaky(error)
    with pytest.raises(type(error)):
        await flaky.run(unless=Undeliverable)
    assert flaky.pauses == []
