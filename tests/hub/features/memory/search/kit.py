from hub.features.memory.search.memories import Episode
from hub.features.memory.search.service import SearchService


async def filled(hub, *lines, bank="shop"):
    """A bank with these texts or episodes, once they are in every index."""
    made = await hub.provided(SearchService).banks.for_import(bank)
    await hub.provided(SearchService).memories.add_all(
        made, [Episode(line) if isinstance(line, str) else line for line in lines]
    )
    assert await hub.provided(SearchService).vectors.catch_up(120)
    return made


async def found(hub, bank, query, wait_seconds=120):
    return [
        hit.text for hit in await hub.provided(SearchService).memories.search([bank], query, wait_seconds=wait_seconds)
    ]
