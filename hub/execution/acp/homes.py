"""Manages the folders that agents get as HOME. An agent can write to its own, so nothing found in one is trusted.

Every function here blocks, and runs only while no process uses the folder.
"""

import hashlib
import re
import shutil
import stat
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from hub.settings.home import Home


def session_folder(home: Home, session: str) -> Path:
    """Returns the folder that holds a HOME for each agent that the session has used, and the hub's notes on them."""
    return home.agent_homes / "sessions" / _folder_name(session)


def agent_home(home: Home, agent: str, session: str | None) -> Path:
    """Returns the agent's HOME for a session. With no session, it returns the HOME of the agent's shared process."""
    return (session_folder(home, session) if session else home.agent_homes / "shared") / _folder_name(agent)


def write_files(folder: Path, owned: Iterable[str], files: Mapping[str, bytes]) -> None:
    """Removes what is at the owned paths, then writes the files. An owned path that ends with `/` is a folder."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in owned:
        path = _clear_path(folder, name)
        if name.endswith("/"):
            path.mkdir()
    for name, content in files.items():
        path = _clear_path(folder, name)
        path.write_bytes(content)
        path.chmod(0o700 if content.startswith(b"#!") else 0o600)


def share_sign_in(folder: Path, sources: Mapping[str, Path], *, link: bool) -> tuple[tuple[Path, Path], ...]:
    """Makes room to mount the folders and databases that exist, or links them. Returns each as (source, target)."""
    shared = tuple((source, _clear_path(folder, name)) for name, source in sources.items() if source.exists())
    if link:
        for source, target in shared:
            target.symlink_to(source)
    return shared


def remove(path: Path) -> None:
    """Removes a file or folder, even a read-only one. It follows no link."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    _make_writable(path)
    shutil.rmtree(path)


def _make_writable(folder: Path) -> None:
    waiting = [folder]
    while waiting:
        current = waiting.pop()
        current.chmod(stat.S_IRWXU)
        waiting += (entry for entry in current.iterdir() if not entry.is_symlink() and entry.is_dir())


def _clear_path(folder: Path, name: str) -> Path:
    """Removes whatever is at the name, makes sure that its parents are real folders, and returns its path."""
    *parents, last = Path(name).parts
    folder.chmod(stat.S_IRWXU)
    for part in parents:
        folder = folder / part
        if folder.is_symlink() or not folder.is_dir():
            remove(folder)
        with suppress(FileExistsError):
            folder.mkdir()
        folder.chmod(stat.S_IRWXU)
    remove(folder / last)
    return folder / last


def _folder_name(name: str) -> str:
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", name):
        return name
    return "_" + hashlib.sha256(name.encode()).hexdigest()[:24]
