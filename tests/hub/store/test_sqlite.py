"""A full disk, as SQLite reports it when a file may not grow."""

import asyncio
import threading

import pytest
from tortoise import connections

from hub.store.database import open_database
from hub.store.models import Person
from hub.store.outage import current_outage, store_problem
from hub.store.transactions import atomic
from hub.testing import until

LARGE = "x" * 100_000


def driver():
    return connections.get("default")._connection._connection


async def allow_pages(count):
    await driver().execute_fetchall(f"PRAGMA max_page_count = {count}")


@atomic
async def grow():
    ada = await Person.create(name="Ada")
    await Person.create(name="Ben")
    return await Person.filter(id=ada.id).update(name=LARGE)


async def test_a_transaction_waits_for_room_and_is_then_whole(tmp_path, caplog):
    async with open_database(tmp_path / "db"):
        await allow_pages(1)
        growing = asyncio.create_task(grow())
        assert "is full" in await until(store_problem) and not growing.done()
        await allow_pages(10**6)
        assert (await growing, store_problem()) == (1, None)
        assert await Person.all().values_list("id", "name") == [(1, LARGE), (2, "Ben")]
    assert caplog.text.count("is full") == 1


async def test_a_hub_that_stops_waits_no_longer_and_then_writes_nothing(tmp_path):
    async with open_database(tmp_path / "db"):
        await allow_pages(1)
        current_outage().give_up()
        with pytest.raises(asyncio.CancelledError):
            await grow()
        await allow_pages(10**6)
        with pytest.raises(asyncio.CancelledError):
            await Person.create(name="a record that the work failed")
        assert store_problem() and not await Person.exists()


async def test_a_write_that_was_cancelled_while_it_waited_does_not_take_the_next_with_it(tmp_path):
    async with open_database(tmp_path / "db"):
        await allow_pages(1)
        abandoned = asyncio.ensure_future(Person.bulk_create([Person(name=LARGE)]))
        await until(store_problem)
        abandoned.cancel()
        await asyncio.wait([abandoned])

        writing = asyncio.create_task(Person.create(name=f"Ben{LARGE}"))
        await until(store_problem)
        await allow_pages(10**6)
        await writing
    async with open_database(tmp_path / "db"):
        assert [person.name[:3] for person in await Person.all()] == ["Ben"]


async def test_an_update_is_not_credited_with_the_rows_of_a_cancelled_write(tmp_path):
    async with open_database(tmp_path / "db"):
        has_begun, may_end = threading.Event(), threading.Event()
        await driver().create_function("slow", 0, lambda: has_begun.set() or may_end.wait())
        await Person.create(name="Ada")
        abandoned = asyncio.create_task(connections.get("default").execute_query("UPDATE people SET name = slow()"))
        await until(has_begun.is_set)
        abandoned.cancel()
        updating = asyncio.ensure_future(Person.filter(id=2).update(name="nobody"))
        asyncio.get_running_loop().call_later(0.05, may_end.set)
        assert await updating == 0
