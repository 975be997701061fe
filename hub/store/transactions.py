"""The one way to write several rows together."""

import asyncio
import functools
import logging
from collections.abc import Callable, Coroutine
from contextvars import ContextVar
from typing import Any, ParamSpec, TypeVar

from tortoise.transactions import in_transaction

log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

_callbacks: ContextVar[list[Callable[[], object]] | None] = ContextVar("after_commit", default=None)


def atomic(function: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    """Runs the function in a transaction, or in the one that is open. It must do nothing slow and start no task.

    The transaction is shielded: cancelled during BEGIN, Tortoise would keep its lock for ever. A cancelled caller
    waits for its end, so that the database is never closed under it.
    """

    @functools.wraps(function)
    async def run(*args: P.args, **kwargs: P.kwargs) -> T:
        if _callbacks.get() is not None:
            return await function(*args, **kwargs)
        commit = asyncio.create_task(_commit(lambda: function(*args, **kwargs)))
        try:
            return await asyncio.shield(commit)
        except asyncio.CancelledError:
            await asyncio.wait([commit])
            raise

    return run


def after_commit(callback: Callable[[], object]) -> None:
    """Runs the callback once the open transaction has committed, or now if there is none.

    A task that is started inside a transaction would inherit it, so start tasks from such a callback.
    """
    if (callbacks := _callbacks.get()) is None:
        callback()
    else:
        callbacks.append(callback)


async def _commit(work: Callable[[], Coroutine[Any, Any, T]]) -> T:
    callbacks: list[Callable[[], object]] = []
    _callbacks.set(callbacks)
    async with in_transaction():
        result = await work()
    _callbacks.set(None)
    for callback in callbacks:
        try:
            callback()
        except Exception:
            # Raising would tell the caller that committed work had failed, and would skip the other callbacks.
            log.exception("A step after a commit failed.")
    return result
