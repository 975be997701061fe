"""Describes a sandbox's scratch space."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class ScratchSpace:
    """These are the folders outside the workspace that a sandbox gives a command for its own use.

    With no sandbox there are none. All the paths have their symbolic links resolved.
    """

    temporary: tuple[Path, ...] = ()
    """The sandbox replaces these folders, such as /tmp, with empty ones."""
    folders: tuple[Path, ...] = ()
    """These folders, such as the package cache, are scratch space as a whole."""
    home: Path | None = None
    """This is the command's HOME."""
    reserved: tuple[Path, ...] = ()
    """These paths in that HOME are not scratch space. They hold the agent's settings and its sign-in."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """These environment variables name the folders above."""

    def contains(self, path: Path, with_contents: bool) -> bool:
        """Says whether the path is scratch space. With `with_contents`, everything below it must be too."""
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
                # A folder that already exists there on the machine is the operator's, and the sandbox may show parts of
                # it.
                return not os.path.isdir(folder / path.relative_to(folder).parts[0])  # noqa: PTH112
        return False
