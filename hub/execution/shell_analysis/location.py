"""Describes where a call runs, and which folders around it are protected."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from hub.execution.shell_analysis.scratch import ScratchSpace
from hub.settings.home import Home

KEY_FOLDERS = (".ssh", ".aws", ".gnupg")


def real_path(path: Path | str) -> Path:
    """Follows symbolic links as far as they exist. Unlike `Path.resolve`, it does not raise on a loop of them."""
    return Path(os.path.realpath(path))


@dataclass(frozen=True)
class CallLocation:
    """This holds the folders that a call is measured against: the workspace, both homes and the scratch space."""

    workspace: Path
    user_home: Path
    hub_home: Path
    scratch: ScratchSpace = field(default_factory=ScratchSpace)

    @cached_property
    def root(self) -> Path:
        return real_path(self.workspace)

    @cached_property
    def checkout_root(self) -> Path:
        """Returns the folder that belongs to the session.

        For a workspace in a repository's subfolder, that is the whole checkout.
        """
        checkouts = real_path(Home(self.hub_home).checkouts)
        return next((folder for folder in self.root.parents if folder.parent == checkouts), self.root)

    @cached_property
    def home(self) -> Path:
        return real_path(self.user_home)

    @cached_property
    def protected_folders(self) -> dict[Path, str]:
        """Maps each folder that no call may access to its description in an effect's reason."""
        named = {self.home / name: "the user's keys" for name in KEY_FOLDERS} | {self.hub_home: "the hub's home"}
        return named | {real_path(folder): label for folder, label in named.items()}

    @property
    def shell_home(self) -> Path:
        """Returns the folder that `~` stands for."""
        return self.scratch.home or self.user_home

    def in_user_home(self, path: Path) -> Path:
        """Maps a path in the sandbox's home to the same path in the user's, as `~/.ssh` is forbidden in both."""
        if self.scratch.home and path.is_relative_to(self.scratch.home):
            return self.home / path.relative_to(self.scratch.home)
        return path

    def contains(self, path: Path) -> bool:
        return path.is_relative_to(self.checkout_root)

    def protected_parent(self, path: Path) -> str | None:
        """Describes the protected folder that contains the path, if there is one.

        A workspace or a cache inside a protected folder is exempt.
        """
        own = [self.checkout_root, *self.scratch.folders]
        path = self.in_user_home(path)
        for folder, label in self.protected_folders.items():
            is_own = any(path.is_relative_to(each) and folder in each.parents for each in own)
            if path.is_relative_to(folder) and not is_own:
                return label
        return "the user's keys" if self._in_other_users_keys(path) else None

    def protected_child(self, path: Path) -> str | None:
        """Describes a protected folder that lies below the path, if there is one."""
        path = self.in_user_home(path)
        return next((label for folder, label in self.protected_folders.items() if path in folder.parents), None)

    def display_path(self, path: Path) -> str:
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)

    def _in_other_users_keys(self, path: Path) -> bool:
        match path.parts:
            case ("/", "root", folder, *_) | ("/", "home" | "Users", _, folder, *_) if folder in KEY_FOLDERS:
                return not self.contains(path)
        return False
