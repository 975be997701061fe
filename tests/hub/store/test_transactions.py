"""The transaction helper, against the ways in which Tortoise's own transactions go wrong."""

import asyncio

import pytest

from hub.store.models import Person
from hub.store.transactions import after_commit, atomic


@atomic
async def add(name, then=lambda: None):
    await Person.create(name=name)
    after_commit(then)


async def names():
    return sorted(person.name for person in await Person.all())


async def test_a_failure_undoes_the_inner_writes_and_their_callbacks(office):
    called = []

    @atomic
    async def add_and_fail():
        await add("Ada", lambda: called.append("Ada"))
        raise LookupError

    async with office.store():
        with pytest.raises(LookupError):
            await add_and_fail()
        await add("Ben", lambda: called.append("Ben"))
        assert await names() == called == ["Ben"]


async def test_a_cancel_at_any_moment_leaks_no_lock_and_leaves_nothing_running(office):
    async with office.store():
        others = asyncio.all_tasks()
        for steps in range(1, 30):
            adding = asyncio.create_task(add(str(steps)))
            for _ in range(steps):
                await asyncio.sleep(0)
            adding.cancel()
            await asyncio.wait([adding])
            assert asyncio.all_tasks() == others
            assert await Person.all().count() == steps


async def test_a_task_started_after_the_commit_has_transactions_of_its_own(office):
    started = []

    @atomic
    async def add_and_fail():
        await add("Cy")
        raise LookupError

    async with office.store():
        await add("Ada", lambda: started.extend(map(asyncio.create_task, [add("Ben"), add_and_fail()])))
        await asyncio.gather(*started, return_exceptions=True)
        assert await names() == ["Ada", "Ben"]


async def test_a_write_from_outside_is_not_undone_with_an_open_transaction(office):
    opened = asyncio.Event()

    @atomic
    async def dawdle_and_fail():
        opened.set()
        await add("Ada")
        raise LookupError

    async with office.store():
        failing = asyncio.create_task(dawdle_and_fail())
        await opened.wait()
        await Person.create(name="Ben")
        await asyncio.gather(failing, return_exceptions=True)
        assert await names() == ["Ben"]


async def test_a_callback_that_fails_harms_neither_the_caller_nor_the_next(office):
    called = []

    @atomic
    async def add_two():
        await add("Ada", lambda: 1 / 0)
        await add("Ben", lambda: called.append("Ben"))

    async with office.store():
        await add_two()
        assert (await names(), called) == (["Ada", "Ben"], ["Ben"])
