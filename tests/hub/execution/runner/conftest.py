from dataclasses import dataclass, field
from pathlib import Path

import pytest

from hub.core.clock import Clock
from hub.execution.runner.checkouts import Checkout
from hub.execution.runner.local.runner import LocalRunner
from hub.settings.home import Home
from hub.settings.work import AgentSettings, WorkspaceSettings
from hub.store.blobs import Blobs
from tests.kit.json_runner import JsonRunner
from tests.kit.repos import make_repo

WORK = Checkout("one", "shop")


@dataclass
class Desk:
    """A hub's home, and a repository as its workspace `shop`."""

    home: Home
    repo: Path
    runners: list = field(default_factory=list)

    @property
    def folder(self):
        return self.home.checkouts / WORK.id

    async def runner(self, agent=None, clock=None, **settings):
        """Each call is a hub that starts afresh on the same home."""
        workspaces = {"shop": WorkspaceSettings.model_validate({"path": self.repo, **settings})}
        agents = {"fake": agent or AgentSettings(command=("true",))}
        runner = JsonRunner(LocalRunner(self.home, agents, workspaces, Blobs(self.home.blobs), clock or Clock()))
        self.runners.append(runner)
        await runner.start()
        return runner

    async def prepared(self, **settings):
        runner = await self.runner(**settings)
        await runner.prepare(WORK)
        return runner

    async def patch(self, diff):
        return (await Blobs(self.home.blobs).get(diff.patch)).decode()


@pytest.fixture
async def desk(tmp_path):
    desk = Desk(Home(tmp_path / "hub"), make_repo(tmp_path / "shop", {"app.txt": "one\n", ".gitignore": "build/\n"}))
    yield desk
    for runner in desk.runners:
        await runner.close()
