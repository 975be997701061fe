import pytest

from hub.core.clock import Clock
from hub.sandbox.launcher import Launcher
from hub.settings.home import Home
from tests.kit.needs import missing


async def require_sandbox(home):
    if problem := await Launcher(home, Clock()).unavailable():
        missing(problem)


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path / "hub")
    (home.checkouts / "mine").mkdir(parents=True)
    return home


@pytest.fixture
def work(home):
    return home.checkouts / "mine"


@pytest.fixture
def operator(tmp_path, monkeypatch):
    """A made-up operator's home."""
    folder = tmp_path / "operator"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    return folder
