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
    """Maps a path to the repository that was last seen there."""
    notices: dict[str, str] = {}
    """Maps a workspace to the notice that no conversation has been given yet."""


class WorkspaceMoves:
    """Keeps a bank with its workspace when that moves, and retires the bank if the workspace is another project."""

    def __init__(self, home: Home, workspaces: Mapping[str, WorkspaceSettings], banks: Banks) -> None:
        self._home = home
        self._file = home.root / "workspaces.json"
        self._workspaces = workspaces
        self._banks = banks
        self._records = _Records()
        self._saving = asyncio.Lock()

    async def follow(self) -> None:
        """Compares each workspace with what was recorded at the last start, and updates its bank."""
        self._records = await asyncio.to_thread(self._load)
        before = self._records.model_copy(deep=True)
        found = {}
        for name in self._workspaces:
            path = self._banks.path_of(name)
            if repository := await asyncio.to_thread(repository_at, path):
                found[path] = repository
            if bank := await Bank.get_or_none(name=name):
                project = await asyncio.to_thread(self._compare, bank, path, repository)
                if notice := await self._apply(bank, path, project):
                    log.warning("%s Its path was %r, and is %r.", notice, bank.owner, path)
                    self._records.notices[name] = notice
        self._records.repositories |= found
        if self._records != before:
            await self._save()

    def notice(self, workspace: str) -> str:
        """Returns what people should be told about the workspace's memory, as Markdown. It is usually empty."""
        return self._records.notices.get(workspace, "")

    async def dismiss_notice(self, workspace: str) -> None:
        if self._records.notices.pop(workspace, None):
            await self._save()

    def _compare(self, bank: Bank, path: str, present: RepositoryIdentity | None) -> _Project:
        """Decides whether the path, which holds the repository `present`, is the project that the bank remembers."""
        if bank.kind is not BankKind.WORKSPACE:
            return _Project.OTHER
        earlier = self._records.repositories.get(bank.owner)
        if bank.owner == path:
            # A history that was rewritten looks like another repository too.
            return _Project.UNCERTAIN if earlier and present and not present.is_related_to(earlier) else _Project.SAME
        if not path or not bank.owner:
            return _Project.OTHER
        if not os.path.isdir(path):  # noqa: PTH112 (never raises)
            return _Project.MISSING
        earlier = earlier or repository_at(bank.owner)
        if earlier and present:
            if not present.is_related_to(earlier):
                return _Project.OTHER
            # Projects that began from one template share their first commit.
            return _Project.UNCERTAIN if present.has_another_remote_than(earlier) else _Project.SAME
        is_old_folder_gone = not os.path.isdir(bank.owner)  # noqa: PTH112
        return _Project.UNCERTAIN if is_old_folder_gone or self._came_with_the_home(bank) else _Project.OTHER

    def _came_with_the_home(self, bank: Bank) -> bool:
        """Says whether the workspace's path is relative to the home, and the old path ends the same way."""
        written = self._workspaces[bank.name].path
        if not written or not written.is_relative_to(self._home.root):
            return False
        ending = tuple(part for part in written.relative_to(self._home.root).parts if part != "..")
        return Path(bank.owner).parts[-len(ending) :] == ending

    @atomic
    async def _apply(self, bank: Bank, path: str, project: _Project) -> str:
        """Applies the decision, and returns the notice for it, if any."""
        name = bank.name
        if project is _Project.OTHER:
            return await self._switch_bank(bank, path)
        if project is not _Project.MISSING and bank.owner != path:
            await Bank.filter(id=bank.id).update(owner=path)
        if project is _Project.UNCERTAIN:
            return (
                f"The folder or repository of `{name}` has changed, and it has kept its memory. "
                f"If this is another project, run `nightdesk memory retire {name}`."
            )
        return ""

    async def _switch_bank(self, bank: Bank, path: str) -> str:
        """Retires the bank, restores the one that this path had before if there is one, and returns the notice."""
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
            log.warning("%s cannot be read, and will be replaced.", self._file)
            return _Records()

    async def _save(self) -> None:
        async with self._saving:
            try:
                await asyncio.to_thread(write_private, self._file, self._records.model_dump_json())
            except OSError as error:
                log.warning("%s could not be written: %s.", self._file, error.strerror)
