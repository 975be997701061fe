"""Another program holds the SQLite file's write lock."""

import asyncio
import importlib
import shutil

import pytest

from hub.store import migrations
from hub.store.database import open_database
from hub.store.models import Person
from hub.store.outage import current_outage, store_problem
from hub.store.transactions import atomic
from hub.store.versions import known_migrations
from hub.testing import until
from tests.hub.store.test_database import LONGER_NAMES
from tests.kit.locks import locked


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    monkeypatch.setattr("hub.store.sqlite.QUIET_WAIT_MS", 20, raising=False)


@atomic
async def add_next():
    return await Person.create(name=f"number {await Person.all().count() + 1}")


async def test_a_transaction_waits_and_then_sees_what_the_other_program_wrote(tmp_path):
    async with open_database(tmp_path / "db"):
        with await locked(tmp_path / "db") as other:
            other.execute("INSERT INTO people (name) VALUES ('theirs')")
            adding = asyncio.create_task(add_next())
            await until(lambda: store_problem() or adding.done())
            assert "locked by another program" in store_problem()
        assert ((await adding).name, store_problem()) == ("number 2", None)


async def test_a_hub_that_stops_waits_no_longer_and_can_close(tmp_path):
    async with open_database(tmp_path / "db"):
        with await locked(tmp_path / "db"):
            adding = asyncio.create_task(add_next())
            await until(lambda: store_problem() or adding.done())
            current_outage().give_up()
            with pytest.raises(asyncio.CancelledError):
                await adding
            assert not await Person.exists()


@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("state", ["new", "current", "behind"])
async def test_opening_waits(tmp_path, monkeypatch, caplog, state, exclusive):
    async def use():
        async with open_database(tmp_path / "db"):
            return (await add_next()).id

    if state != "new":
        await use()
    if state == "behind":
        package = shutil.copytree(migrations.__path__[0], tmp_path / f"waiting_migrations_{exclusive}")
        (package / "9999_later.py").write_text(LONGER_NAMES.format(last=max(known_migrations())))
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setattr("hub.store.versions.migrations", importlib.import_module(package.name))
    with await locked(tmp_path / "db", exclusive):
        using = asyncio.create_task(use())
        await until(lambda: "locked by another program" in caplog.text or using.done())
    assert await using == (1 if state == "new" else 2)
