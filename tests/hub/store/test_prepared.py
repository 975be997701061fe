from datetime import UTC, datetime

import pytest
from tortoise.exceptions import ValidationError

from hub.core.address import Address
from hub.store.database import open_database
from hub.store.models import OutboxRow
from hub.store.models.messages import Delivery
from hub.store.prepared import prepared
from hub.store.transactions import atomic

HERE, THERE = Address("chat", "it's ? $1 *"), Address("chat", "2", "t")
NOW = datetime(2026, 1, 2, 3, 4, 5, 678, tzinfo=UTC)


def keys_at(address, reply_to, ids):
    rows = OutboxRow.filter(address=address, reply_to=reply_to, id__in=ids, state=Delivery.PENDING)
    return rows.order_by("id").limit(5).values_list("key", flat=True)


def revise(row_id, **values):
    return OutboxRow.filter(id=row_id).update(**values)


async def add(key, address=HERE, reply_to=None):
    return await OutboxRow.create(
        key=key, address=address, reply_to=reply_to, state=Delivery.PENDING, created_at=NOW, revised_at=NOW
    )


async def test_it_finds_what_the_plain_query_finds(tmp_path):
    async with open_database(tmp_path / "db"):
        ids = [(await add(*row)).id for row in [("a",), ("b", HERE, "*"), ("c", THERE), ("d",)]]
        quick, found = prepared(keys_at), []
        for address in (HERE, THERE):
            for reply_to in (None, "*"):
                for some in (tuple(ids), tuple(ids[1:]), (ids[0],), ()):
                    found.append(await quick(address, reply_to, some))
                    assert found[-1] == await keys_at(address, reply_to, some)
        assert found[:5] == [["a", "d"], ["d"], ["a"], [], ["b"]]


async def test_values_are_stored_and_checked_as_their_fields(tmp_path):
    async with open_database(tmp_path / "db"):
        row, quick = await add("a", reply_to="7"), prepared(revise)
        values = {
            "parts": {"x": {"id": "é"}},
            "state": Delivery.FAILED,
            "revised_at": NOW.replace(day=9),
            "reply_to": None,
        }
        assert await quick(row.id, **values) == 1
        await row.refresh_from_db()
        assert {name: getattr(row, name) for name in values} == values
        with pytest.raises(ValidationError):
            await quick(row.id, reply_to="x" * 2000)


async def test_it_joins_the_open_transaction(tmp_path):
    async with open_database(tmp_path / "db"):
        row, quick = await add("a"), prepared(revise)
        await quick(row.id, text="kept")

        @atomic
        async def fail():
            await quick(row.id, text="lost")
            raise LookupError

        with pytest.raises(LookupError):
            await fail()
        assert (await OutboxRow.get(id=row.id)).text == "kept"
