"""Where a call happens, and what the folders around it are."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from hub.execution.shell_analysis.scratch import Scratch
from hub.settings.home import Home

KEY_FOLDERS = (".ssh", ".aws", ".gnupg")


def real(path: Path | str) -> Path:
    """Follows symbolic links as far as they exist, and unlike `Path.resolve` survives a loop of them."""
    return Path(os.path.realpath(path))


@dataclass(frozen=True)
class CallLocation:
    workspace: Path
    user_home: Path
    hub_home: Path
    scratch: Scratch = field(default_factory=Scratch)

    @cached_property
    def root(self) -> Path:
        return real(self.workspace)

    @cached_property
    def top(self) -> Path:
        """All that is the session's own. For a workspace in a subfolder of its repository, the whole checkout."""
        checkouts = real(Home(self.hub_home).checkouts)
        return next((folder for folder in self.root.parents if folder.parent == checkouts), self.root)

    @cached_property
    def home(self) -> Path:
        return real(self.user_home)

    @cached_property
    def guarded(self) -> dict[Path, str]:
        """The folders that no call may touch, each with what to call it."""
        named = {self.home / name: "the user's keys" for name in KEY_FOLDERS} | {self.hub_home: "the hub's home"}
        return named | {real(folder): label for folder, label in named.items()}

    @property
    def shell_home(self) -> Path:
        """What `~` stands for."""
        return self.scratch.home or self.user_home

    def as_users(self, path: Path) -> Path:
        """The same place in the user's home, for a path in the sandbox's. `~/.ssh` is forbidden in either."""
        if self.scratch.home and path.is_relative_to(self.scratch.home):
            return self.home / path.relative_to(self.scratch.home)
        return path

    def holds(self, path: Path) -> bool:
        return path.is_relative_to(self.top)

    def guard_over(self, path: Path) -> str | None:
        """What guards this path. A workspace or a cache inside a guarded folder is not guarded by it."""
        own = [self.top, *self.scratch.folders]
        path = self.as_users(path)
        for folder, label in self.guarded.items():
            is_own = any(path.is_relative_to(each) and folder in each.parents for each in own)
            if path.is_relative_to(folder) and not is_own:
                return label
        return "the user's keys" if self._in_anothers_keys(path) else None

    def guard_below(self, path: Path) -> str | None:
        path = self.as_users(path)
        return next((label for folder, label in self.guarded.items() if path in folder.parents), None)

    def show(self, path: Path) -> str:
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)

    def _in_anothers_keys(self, path: Path) -> bool:
        match path.parts:
            case ("/", "root", folder, *_) | ("/", "home" | "Users", _, folder, *_) if folder in KEY_FOLDERS:
                return not self.holds(path)
        return False
