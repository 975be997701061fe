"""Where a call happens, and what the folders around it are."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

KEY_FOLDERS = (".ssh", ".aws", ".gnupg")


def real(path: Path | str) -> Path:
    """Follows symbolic links as far as they exist, and unlike `Path.resolve` survives a loop of them."""
    return Path(os.path.realpath(path))


@dataclass(frozen=True)
class Place:
    workspace: Path
    user_home: Path
    hub_home: Path

    @cached_property
    def root(self) -> Path:
        return real(self.workspace)

    @cached_property
    def home(self) -> Path:
        return real(self.user_home)

    @cached_property
    def guarded(self) -> dict[Path, str]:
        """The folders that no call may touch, each with what to call it."""
        named = {self.home / name: "the user's keys" for name in KEY_FOLDERS} | {self.hub_home: "the hub's home"}
        return named | {real(folder): label for folder, label in named.items()}

    def holds(self, path: Path) -> bool:
        return path.is_relative_to(self.root)

    def guard_over(self, path: Path) -> str | None:
        """What guards this path. A workspace inside a guarded folder is still the workspace."""
        for folder, label in self.guarded.items():
            if path.is_relative_to(folder) and not (self.holds(path) and folder in self.root.parents):
                return label
        return "the user's keys" if self._in_anothers_keys(path) else None

    def guard_below(self, path: Path) -> str | None:
        return next((label for folder, label in self.guarded.items() if path in folder.parents), None)

    def show(self, path: Path) -> str:
        return str(path.relative_to(self.root) if self.holds(path) else path)

    def _in_anothers_keys(self, path: Path) -> bool:
        match path.parts:
            case ("/", "root", folder, *_) | ("/", "home" | "Users", _, folder, *_) if folder in KEY_FOLDERS:
                return not self.holds(path)
        return False
