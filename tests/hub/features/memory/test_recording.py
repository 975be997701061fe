"""Turns are recorded in batches, and what happens meanwhile must not change where they end up."""

import asyncio

from hub.features.memory import forgetting
from hub.features.memory.search.models import Memory
from hub.features.memory.search.service import SearchService
from hub.store.models import Turn
from hub.testing import until

SLOW = ("quince", [{"wait_for": "go"}, {"say": "Noted."}])


async def finish(rig, turn):
    (rig.office.shop / "go").touch()
    await until(lambda: Turn.exists(id=turn.id, finished_at__isnull=False))


async def test_what_is_forgotten_during_a_hubs_first_turn_is_not_recorded(rig):
    rig.office.rules(SLOW)
    async with rig.office.running() as rig.hub:
        turn = await rig.submit("the password is quince")
        await rig.command("!forget password quince")
        await finish(rig, turn)
        await rig.hub.provided(SearchService).up_to_date()
        assert not await Memory.exists()


async def test_a_turn_that_ends_in_the_middle_of_a_forgetting_is_not_recorded(rig, monkeypatch):
    search, recording = forgetting._matching, []

    async def search_and_be_overtaken(*arguments):
        found = await search(*arguments)
        await finish(rig, turn)
        recording.append(asyncio.create_task(rig.hub.provided(SearchService).up_to_date()))
        await asyncio.wait(recording, timeout=0.2)
        return found

    monkeypatch.setattr(forgetting, "_matching", search_and_be_overtaken)
    rig.office.rules(SLOW)
    async with rig.running():
        turn = await rig.submit("the password is quince")
        await rig.command("!forget password quince")
        await recording[0]
        assert not await Memory.exists()


async def test_the_last_turns_before_a_stop_go_into_the_bank_of_their_own_repository(rig):
    async with rig.running():
        await rig.say("we deploy on Fridays")
    first, rig.office.workspace["path"] = rig.bank.id, rig.office.folder / "another"
    rig.office.workspace["path"].mkdir()
    async with rig.running() as hub:
        await hub.provided(SearchService).up_to_date()
        assert {memory.bank_id for memory in await Memory.all()} == {first} != {rig.bank.id}
