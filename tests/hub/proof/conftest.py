import pytest_asyncio

from hub.proof.browser import open_browser
from hub.proof.errors import Blocked
from tests.hub.proof.kit import shell_in
from tests.kit.needs import missing


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser(tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    try:
        async with open_browser(shell_in(folder), folder / "chromium", None) as opened:
            yield opened
    except Blocked as blocked:
        missing(str(blocked))
