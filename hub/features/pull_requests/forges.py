"""Each workspace's remote, and the forge behind it if the hub knows that kind."""

from contextlib import suppress

from hub.core.tasks import Tasks
from hub.execution.runner.errors import RunnerError
from hub.execution.runner.protocol import Runner
from hub.execution.runner.remotes import Remote
from hub.features.pull_requests.forge import Forge, ForgeError
from hub.features.pull_requests.github import GitHub, repository_in
from hub.features.pull_requests.github_http import GitHubApi
from hub.settings.schema import Settings


class Forges:
    """Finds the remote and the forge of each workspace."""

    def __init__(self, settings: Settings, runner: Runner, api: GitHubApi) -> None:
        self._settings = settings
        self._runner = runner
        self._api = api
        self._tasks = Tasks()
        self.with_remote: set[str] = set()
        """The workspaces that had a remote when last asked. It serves callers that cannot wait for git."""

    async def start(self) -> None:
        self._tasks.start(self._find_remotes())

    async def close(self) -> None:
        await self._tasks.close()
        await self._api.close()

    async def remote(self, workspace: str) -> Remote | None:
        remote = await self._runner.remote(workspace)
        if remote:
            self.with_remote.add(workspace)
        else:
            self.with_remote.discard(workspace)
        return remote

    async def of(self, workspace: str) -> Forge | None:
        """Returns the workspace's forge, or None if it has no remote on a forge that the hub knows."""
        name = await self._repository(workspace)
        return GitHub(self._api, name) if name else None

    async def require(self, workspace: str) -> Forge:
        if not (forge := await self.of(workspace)):
            raise ForgeError(f"`{workspace}` has no GitHub repository as its remote. See `[github]` in the settings.")
        return forge

    async def tracking(self, workspace: str, branch: str) -> str:
        """Returns the branch's remote-tracking name, such as `origin/main`, which is fetched each time it is used."""
        remote = await self.remote(workspace)
        return f"{remote.name}/{branch}" if remote else branch

    async def named(self, repository: str) -> Forge | None:
        """Returns the repository's forge only if it is a workspace's, so a payload cannot aim the token elsewhere."""
        for workspace in self._settings.workspaces:
            with suppress(RunnerError):
                if (await self._repository(workspace) or "").lower() == repository.lower():
                    return await self.of(workspace)
        return None

    async def _repository(self, workspace: str) -> str | None:
        if not (remote := await self.remote(workspace)):
            return None
        return self._settings.github.repositories.get(workspace) or repository_in(remote.url, self._api.host)

    async def _find_remotes(self) -> None:
        for name, workspace in self._settings.workspaces.items():
            if workspace.path and workspace.pull_request != "off":
                with suppress(RunnerError):
                    await self.remote(name)
