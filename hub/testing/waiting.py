"""Waiting for what another task or process does."""

import asyncio
import inspect
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar, cast

import pytest

T = TypeVar("T")


async def until(
    condition: Callable[[], Awaitable[T | None] | T | None],
    timeout: float = 60,
    describe: Callable[[], object] | None = None,
) -> T:
    """Polls the condition, and returns its first true value. The time limit only ends a test that hangs."""
    deadline = time.monotonic() + timeout
    while True:
        value = condition()
        if inspect.isawaitable(value):
            value = await value
        if value:
            return cast(T, value)
        if time.monotonic() > deadline:
            pytest.fail(f"Never came true. {describe() if describe else ''}")
        await asyncio.sleep(0.02)
