"""Repeats a call that failed."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import tenacity

from hub.core.channel import RateLimited

T = TypeVar("T")
ErrorTypes = type[Exception] | tuple[type[Exception], ...]


def back_off(failures: int, longest: float = 300, first: float = 0.5) -> float:
    """Returns the seconds to wait after that many failures in a row. The wait doubles with each failure."""
    doublings = min(failures - 1, 20)
    return min(first * 2.0**doublings, longest)


async def retry(
    call: Callable[[], Awaitable[T]],
    sleep: Callable[[float], Awaitable[None]],
    *,
    on: ErrorTypes,
    unless: ErrorTypes = (),
    tries: int | None = None,
    pause: Callable[[int], float] = back_off,
    count_rate_limits: bool = True,
    on_failure: Callable[[BaseException], object] | None = None,
) -> T:
    """Repeats `call` while it raises one of `on` that is not one of `unless`, and returns its result.

    After `tries` failures the last error is raised; with None there is no limit. `sleep` is the injected clock's.
    `pause` turns the number of failures into seconds, but after `RateLimited` the wait is what the platform asked for.
    `on_failure` is told of each failure that will be tried again. With `count_rate_limits=False`, a rate limit is not
    a failure.
    """
    failures = 0

    def is_failure(state: tenacity.RetryCallState) -> bool:
        return count_rate_limits or not isinstance(_error_of(state), RateLimited)

    def count(state: tenacity.RetryCallState) -> None:
        nonlocal failures
        if is_failure(state):
            failures += 1

    def seconds_to_wait(state: tenacity.RetryCallState) -> float:
        # Tenacity asks for the wait even after the last try, for which `pause` may have no answer.
        if failures == tries:
            return 0
        error = _error_of(state)
        return error.seconds if isinstance(error, RateLimited) else pause(failures)

    def report(state: tenacity.RetryCallState) -> None:
        if on_failure and is_failure(state):
            on_failure(_error_of(state))

    async def attempt() -> T:
        # Tenacity awaits only a coroutine function, and `call` may be a lambda.
        return await call()

    retrying = tenacity.AsyncRetrying(
        sleep=sleep,
        retry=tenacity.retry_if_exception(lambda error: isinstance(error, on) and not isinstance(error, unless)),
        after=count,
        stop=lambda _: failures == tries,
        wait=seconds_to_wait,
        before_sleep=report,
        reraise=True,
    )
    return await retrying(attempt)


def _error_of(state: tenacity.RetryCallState) -> BaseException:
    error = state.outcome.exception() if state.outcome else None
    assert error is not None, "Only an attempt that raised is tried again."
    return error
