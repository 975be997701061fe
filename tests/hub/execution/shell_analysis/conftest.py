import tomllib
from pathlib import Path

import pytest

from hub.execution.shell_analysis.location import CallLocation

CASES = {file.stem: tomllib.loads(file.read_text()) for file in sorted(Path(__file__).parent.glob("cases/*.toml"))}


def furnish(home):
    """The setting that the case files describe."""
    workspace = home / "src" / "shop"
    files = [workspace / name for name in [*CASES["samples"]["files"], ".git/config"]]
    for file in [*files, home / "src/billing/notes.txt", home / ".ssh/id_rsa", home / ".nightdesk/config.toml"]:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    return CallLocation(workspace, home, home / ".nightdesk")


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    return furnish(tmp_path_factory.mktemp("user").resolve())


@pytest.fixture
def own_shop(tmp_path):
    """For a test that changes the files."""
    return furnish(tmp_path.resolve())
