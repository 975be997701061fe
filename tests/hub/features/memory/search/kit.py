from hub.features.memory.search.feature import RecallFeature
from hub.features.memory.search.memories import Episode


async def filled(hub, *lines, bank="shop"):
    """A bank with these texts or episodes, once they are in every index."""
    made = await hub.provided(RecallFeature).banks.for_import(bank)
    await hub.provided(RecallFeature).memories.add_all(
        made, [Episode(line) if isinstance(line, str) else line for line in lines]
    )
    assert await hub.provided(RecallFeature).vectors.catch_up(120)
    return made


async def found(hub, bank, query, patience=120):
    return [hit.text for hit in await hub.provided(RecallFeature).memories.search([bank], query, patience=patience)]
