import pytest

from tests.hub.execution.acp.rig import Rig


@pytest.fixture
def operator(tmp_path, monkeypatch):
    """The operator's home folder."""
    folder = tmp_path / "operator"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "QWEN_HOME"):
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture
async def rig(tmp_path, operator):
    """Makes a pool with one scripted agent, from the agent's flags and its settings."""
    made = []

    async def make(*flags, **settings):
        made.append(Rig(tmp_path, flags, settings))
        await made[-1].pool.start()
        return made[-1]

    yield make
    for each in made:
        await each.pool.close()
