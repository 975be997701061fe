"""Tells the policy which folders outside the workspace are a sandboxed process's own."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from hub.execution.shell_analysis.scratch import ScratchSpace
from hub.sandbox.launcher import PRIVATE_FOLDERS

_SHARED_BY_PROGRAMS = (".config", ".local", "Library")
_START_UP_FILES = (
    *(".profile", ".bashrc", ".bash_profile", ".bash_login", ".zshenv", ".zprofile", ".zshrc"),
    *(".gitconfig", ".config/git"),
)
"""These would change what every later command does."""


def scratch_space(
    home: Path, cache: Path, env: Mapping[str, str], own: Iterable[str], temporary: str = ""
) -> ScratchSpace:
    """Returns the folders that a sandboxed agent may use as scratch space. This call blocks.

    `own` names the agent's settings and sign-in in its home, and `temporary` its own folder in /tmp.
    """
    real_home = home.resolve()
    folders = [cache.resolve()]
    if temporary and PRIVATE_FOLDERS:
        folders.append(PRIVATE_FOLDERS[0].resolve() / temporary)
    reserved = [*map(_settings_folder, own), *_START_UP_FILES]
    variables = {name: value for name, value in env.items() if name == "TMPDIR" or Path(value).is_relative_to(cache)}
    variables.pop("PATH", None)
    return ScratchSpace(
        temporary=temporary_space().temporary,
        folders=tuple(folders),
        home=real_home if env.get("HOME") == str(home) else None,
        reserved=tuple(real_home / name for name in reserved),
        variables=variables,
    )


def temporary_space() -> ScratchSpace:
    """Returns the scratch space of a sandboxed command that no agent runs. This call blocks."""
    return ScratchSpace(temporary=tuple(folder.resolve() for folder in PRIVATE_FOLDERS))


def _settings_folder(name: str) -> str:
    """Returns the agent's settings folder that holds this file or folder."""
    top = Path(name).parts[0]
    return name.rpartition("/")[0] if top in _SHARED_BY_PROGRAMS else top
