"""Decides, at each start, whether a workspace is still the project that its bank remembers."""

import asyncio
import logging
import os
from collections.abc import Mapping
from enum import Enum, auto
from pathlib import Path

from pydantic import BaseModel, ValidationError

from hub.features.memory.search.banks import Banks
from hub.features.memory.search.models import Bank, BankKind
from hub.features.memory.search.repositories import RepositoryIdentity, repository_at
from hub.settings.home import Home
from hub.settings.work import WorkspaceSettings
from hub.store.files import write_private
from hub.store.transactions import atomic

log = logging.getLogger(__name__)


class _Project(Enum):
    """How what a workspace now names compares with what it named before."""

    SAME = auto()
    UNCERTAIN = auto()
    OTHER = auto()
    MISSING = auto()


class _Records(BaseModel, defer_build=True):
    """The content of workspaces.json."""

    repositories: dict[str, RepositoryIdentity] = {}
    """By path: the repository that was last seen there."""
    notices: dict[str, str] = {}
    """By workspace: what no conversation has been told yet."""


class WorkspaceMoves:
    """Has a bank follow its workspace to another folder, and sets it aside where that holds another project."""

    def __init__(self, home: Home, workspaces: Mapping[str, WorkspaceSettings], banks: Banks) -> None:
        self._home = home
        self._file = home.root / "workspaces.json"
        self._workspaces = workspaces
        self._banks = banks
        self._records = _Records()
        self._saving = asyncio.Lock()

    async def follow(self) -> None:
        self._records = await asyncio.to_thread(self._load)
        before = self._records.model_copy(deep=True)
        found = {}
        for name in self._workspaces:
            path = self._banks.path_of(name)
            if repository := await asyncio.to_thread(repository_at, path):
                found[path] = repository
            if bank := await Bank.get_or_none(name=name):
                project = await asyncio.to_thread(self._compare, bank, path, repository)
                if notice := await self._settle(bank, path, project):
                    log.warning("%s Its path was %r, and is %r.", notice, bank.owner, path)
                    self._records.notices[name] = notice
        self._records.repositories |= found
        if self._records != before:
            await self._save()

    def notice(self, workspace: str) -> str:
        """What people should hear about the workspace's memory, as Markdown. Usually empty."""
        return self._records.notices.get(workspace, "")

    async def dismiss_notice(self, workspace: str) -> None:
        if self._records.notices.pop(workspace, None):
            await self._save()

    def _compare(self, bank: Bank, path: str, now: RepositoryIdentity | None) -> _Project:
        if bank.kind is not BankKind.WORKSPACE:
            return _Project.OTHER
        then = self._records.repositories.get(bank.owner)
        if bank.owner == path:
            # A history that was rewritten looks like another repository too.
            return _Project.UNCERTAIN if then and now and not now.is_related_to(then) else _Project.SAME
        if not path or not bank.owner:
            return _Project.OTHER
        if not os.path.isdir(path):  # noqa: PTH112 (never raises)
            return _Project.MISSING
        then = then or repository_at(bank.owner)
        if then and now:
            if not now.is_related_to(then):
                return _Project.OTHER
            # Projects that began from one template share their first commit.
            return _Project.UNCERTAIN if now.has_another_remote_than(then) else _Project.SAME
        is_old_folder_gone = not os.path.isdir(bank.owner)  # noqa: PTH112
        return _Project.UNCERTAIN if is_old_folder_gone or self._came_with_the_home(bank) else _Project.OTHER

    def _came_with_the_home(self, bank: Bank) -> bool:
        """Whether the workspace's path is relative to the home, and the old path ends the same way."""
        written = self._workspaces[bank.name].path
        if not written or not written.is_relative_to(self._home.root):
            return False
        ending = tuple(part for part in written.relative_to(self._home.root).parts if part != "..")
        return Path(bank.owner).parts[-len(ending) :] == ending

    @atomic
    async def _settle(self, bank: Bank, path: str, project: _Project) -> str:
        """Applies the decision, and gives the notice for it."""
        name = bank.name
        if project is _Project.OTHER:
            return await self._set_aside(bank, path)
        if project is not _Project.MISSING and bank.owner != path:
            await Bank.filter(id=bank.id).update(owner=path)
        if project is _Project.UNCERTAIN:
            return (
                f"The folder or repository of `{name}` has changed, and it has kept its memory. "
                f"If this is another project, run `nightdesk memory retire {name}`."
            )
        return ""

    async def _set_aside(self, bank: Bank, path: str) -> str:
        name = bank.name
        retired = await Bank.filter(kind=BankKind.WORKSPACE, owner=path, name__startswith=f"{name}~").order_by("-id")
        await self._banks.retire(bank)
        if retired:
            await self._banks.restore(retired[0])
        outcome = "has its earlier memory back" if retired else "begins with an empty memory"
        return (
            f"`{name}` now names another project, so it {outcome}. "
            f"Nothing was deleted: `nightdesk memory restore {bank.name}` brings back the one that it had."
        )

    def _load(self) -> _Records:
        try:
            return _Records.model_validate_json(self._file.read_bytes())
        except FileNotFoundError:
            return _Records()
        except (OSError, ValidationError):
            log.warning("%s cannot be read, and is written anew.", self._file)
            return _Records()

    async def _save(self) -> None:
        async with self._saving:
            try:
                await asyncio.to_thread(write_private, self._file, self._records.model_dump_json())
            except OSError as error:
                log.warning("%s could not be written: %s.", self._file, error.strerror)
