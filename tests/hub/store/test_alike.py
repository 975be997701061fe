"""Where SQLite and PostgreSQL would differ, and must not. `--postgres` runs these on the other."""

import asyncio
from datetime import UTC, datetime

import pytest
from tortoise.exceptions import IntegrityError
from tortoise.transactions import in_transaction

from hub.features.memory.models import Bookmark, Forgetting, Shown
from hub.store.models import Cursor, Person
from hub.store.transactions import atomic


async def test_values_come_back_as_they_were_given(office):
    texts = ["nul \0", "\uffff0", "\uffff\uffff\0\uffff", "it's 100% \\ $1 ?", "猫🙂"]
    keys = [{"zebra": texts, "a": 2**60, "\0": 1.0}]
    async with office.store():
        for text in texts:
            await Person.create(name=text)
        assert [(await Person.get(name=text)).name for text in texts] == texts
        await Shown.create(session="\0" * 32, keys=keys)
        assert repr((await Shown.get()).keys) == repr(keys)
        await Forgetting.create(bank=1, words=[], at=(at := datetime(1, 1, 2, 3, 4, 5, 6, UTC)))
        assert (await Forgetting.get()).at == at
        await Cursor.create(channel="c", name="".join(chr(0x20000 + n * 79) for n in range(512)), value="")
        assert await Person.filter(id__in=[2**40, *range(30_000)]).count() == len(texts)
        with pytest.raises(UnicodeEncodeError):
            await Person.create(name="\ud800")
        with pytest.raises(OverflowError):
            await Person.exists(id=2**64)


async def test_a_transaction_goes_on_after_a_refused_statement_and_an_undone_part(office):
    @atomic
    async def write():
        await Bookmark.create(id=1, turn=1)
        with pytest.raises(IntegrityError):
            await Bookmark.create(id=1, turn=2)
        await Person.create(name="Ada")
        with pytest.raises(LookupError):
            async with in_transaction():
                await Person.create(name="Ben")
                raise LookupError
        await Person.create(name="Cy")

    async with office.store():
        await write()
        assert await Person.all().order_by("id").values_list("id", "name") == [(1, "Ada"), (2, "Cy")]
        assert (await Bookmark.get()).turn == 1


async def test_transactions_take_turns_and_a_cancelled_statement_harms_none(office):
    @atomic
    async def count():
        await Bookmark.filter(id=1).update(turn=(await Bookmark.get()).turn + 1)

    async def cancel_a_write(steps):
        writing = asyncio.ensure_future(Person.create(name="Ada"))
        for _ in range(steps):
            await asyncio.sleep(0)
        writing.cancel()
        await count()

    async with office.store():
        await Bookmark.create(id=1)
        await asyncio.gather(*(count() for _ in range(10)))
        for steps in range(10):
            await cancel_a_write(steps)
    assert office.sql("SELECT turn FROM memory_bookmark") == [("20",)]
