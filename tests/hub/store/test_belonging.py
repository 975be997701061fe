"""A hub starts only on the database that holds its home's latest state."""

import shutil

import pytest

from hub.core.errors import InputError
from hub.store.models import Turn
from tests.hub.ops.rig import nightdesk, refusal
from tests.kit.hub import Office

pytestmark = pytest.mark.sqlite


async def ask_once(office):
    """Gives the number of turns that the database then holds."""
    async with office.running():
        await office.chat().ask("hello")
        return await Turn.all().count()


async def refused_start(office):
    with pytest.raises(InputError) as raised:
        async with office.running():
            pass
    return str(raised.value)


async def test_the_file_that_was_left_behind_is_refused_by_start_backup_and_doctor(office, tmp_path):
    await ask_once(office)
    shutil.copy(office.home.database, elsewhere := tmp_path / "desk.db")
    office.settings["store"] = {"url": f"sqlite://{elsewhere}"}
    assert await ask_once(office) == 2

    store = office.settings.pop("store")
    said = await refused_start(office)
    assert str(elsewhere) in said and "would run again" in said and "store.url" in said
    assert "would run again" in await refusal(office.home, "backup")
    office.settings["agents"] = {}
    office.write_settings()
    assert "would run again" in (await nightdesk(office.home, "doctor", "--json")).stdout

    office.settings |= {"store": store, "agents": {"scripted": office.agent}}
    assert await ask_once(office) == 3


async def test_an_empty_database_or_another_hubs_is_refused_until_the_operator_says_so(office, tmp_path):
    await ask_once(other := Office(tmp_path / "other"))
    await ask_once(office)
    office.settings["store"] = {"url": f"sqlite://{other.home.database}"}
    assert "another hub's" in await refused_start(office)
    office.settings["store"] = {"url": "sqlite://typo.db"}
    assert f"delete {office.home.audit_head}" in await refused_start(office)
    assert not (office.home.root / "typo.db").exists()

    office.home.audit_head.unlink()
    assert await ask_once(office) == 1
