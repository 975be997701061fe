import pytest

from tests.kit.pulls import on_github


@pytest.fixture
async def github(office):
    async with on_github(office) as fake:
        yield fake
