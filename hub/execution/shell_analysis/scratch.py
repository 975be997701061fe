"""The folders outside the workspace that a sandbox gives a command for its own use."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Scratch:
    """With no sandbox it is empty. All of its paths are real ones."""

    temporary: tuple[Path, ...] = ()
    """Folders that the sandbox replaces with empty ones, such as /tmp."""
    folders: tuple[Path, ...] = ()
    """Folders that are scratch space as a whole, such as the package cache."""
    home: Path | None = None
    """The command's HOME."""
    reserved: tuple[Path, ...] = ()
    """What is not scratch space in that HOME: the agent's settings and its sign-in."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """The variables that name these folders."""

    def holds(self, path: Path, with_contents: bool) -> bool:
        """`with_contents` says that everything below the path is meant too."""
        if any(path.is_relative_to(folder) for folder in self.folders):
            return True
        if self.home and path.is_relative_to(self.home):
            if any(path.is_relative_to(each) for each in self.reserved):
                return False
            return not (with_contents and any(each.is_relative_to(path) for each in self.reserved))
        for folder in self.temporary:
            if path == folder:
                return not with_contents
            if path.is_relative_to(folder):
                # A folder that the machine has there is the operator's, and the sandbox may show parts of it.
                return not os.path.isdir(folder / path.relative_to(folder).parts[0])  # noqa: PTH112
        return False
