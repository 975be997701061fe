import tomllib
from pathlib import Path

import pytest

from hub.features.memory.search.memories import Episode
from hub.features.memory.search.service import SearchService
from tests.hub.features.memory.search.kit import filled, found

CASES = tomllib.loads(Path(__file__).with_name("cases.toml").read_text("utf-8"))["case"]


@pytest.mark.parametrize("kind", ["office", "embedding"])
async def test_each_case_gives_its_line_first(request, kind):
    missed = {}
    async with request.getfixturevalue(kind).running() as hub:
        for number, case in enumerate(CASES):
            lines = [Episode(text, "user", conversation=name) for name, text in case["lines"].items()]
            texts = await found(hub, await filled(hub, *lines, bank=f"case-{number}"), case["query"])
            if texts[:1] != [case["lines"][case["first"]]]:
                missed[case["name"]] = texts
        assert bool(hub.provided(SearchService).vectors.problem) == (kind == "office")
    assert missed == {}, "\n".join(f"{name}: {texts}" for name, texts in missed.items())
