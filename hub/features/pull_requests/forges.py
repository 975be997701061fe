"""Each workspace's remote, and the forge behind it if the hub knows that kind."""

from contextlib import suppress

from hub.core.tasks import Tasks
from hub.engine.engine import Engine
from hub.execution.runner.errors import RunnerError
from hub.execution.runner.remotes import Remote
from hub.features.pull_requests.forge import Forge, ForgeError
from hub.features.pull_requests.github import GitHub, repository_in
from hub.features.pull_requests.github_http import GitHubApi


class Forges:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._settings = engine.settings.github
        self._api = GitHubApi(self._settings, engine.redactor, engine.clock)
        self._tasks = Tasks()
        self.with_remote: set[str] = set()
        """As last seen, for callers that cannot wait."""

    async def start(self) -> None:
        self._tasks.start(self._look_around())

    async def close(self) -> None:
        await self._tasks.close()
        await self._api.close()

    async def remote(self, workspace: str) -> Remote | None:
        remote = await self._engine.runner.remote(workspace)
        (self.with_remote.add if remote else self.with_remote.discard)(workspace)
        return remote

    async def of(self, workspace: str) -> Forge | None:
        name = await self._repository(workspace)
        return GitHub(self._api, name) if name else None

    async def require(self, workspace: str) -> Forge:
        if not (forge := await self.of(workspace)):
            raise ForgeError(f"`{workspace}` has no GitHub repository as its remote. See `[github]` in the settings.")
        return forge

    async def tracking(self, workspace: str, branch: str) -> str:
        """The name under which the remote's branch is fetched afresh."""
        remote = await self.remote(workspace)
        return f"{remote.name}/{branch}" if remote else branch

    async def named(self, repository: str) -> Forge | None:
        """Only a workspace's own repository, so that a payload cannot point the token at another."""
        for workspace in self._engine.settings.workspaces:
            with suppress(RunnerError):
                if (await self._repository(workspace) or "").lower() == repository.lower():
                    return await self.of(workspace)
        return None

    async def _repository(self, workspace: str) -> str | None:
        if not (remote := await self.remote(workspace)):
            return None
        return self._settings.repositories.get(workspace) or repository_in(remote.url, self._api.host)

    async def _look_around(self) -> None:
        for name, workspace in self._engine.settings.workspaces.items():
            if workspace.path and workspace.pull_request != "off":
                with suppress(RunnerError):
                    await self.remote(name)
