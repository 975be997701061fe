"""Waiting for what another task or process does."""

import asyncio
import inspect
import time

import pytest


async def until(condition, timeout=60, describe=None):
    """The condition's first true value. The time limit only ends a hung test, and measures nothing."""
    deadline = time.monotonic() + timeout
    while True:
        value = condition()
        if inspect.isawaitable(value):
            value = await value
        if value:
            return value
        if time.monotonic() > deadline:
            pytest.fail(f"Never came true. {describe() if describe else ''}")
        await asyncio.sleep(0.02)
