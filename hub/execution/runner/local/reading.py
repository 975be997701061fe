"""Reads one file of the work, for the hub to use or send."""

import asyncio
import os
import posixpath
import stat
import tempfile
from pathlib import Path

from hub.core.markup import beginning
from hub.execution.runner.errors import RunnerError
from hub.execution.runner.local.files import read_inside
from hub.execution.runner.local.git import checkout_error
from hub.execution.runner.local.source import SourceRepository
from hub.execution.runner.verification import LARGEST_FILE

_OUTSIDE = "lies outside the checkout. Name a file inside it"
_NO_FILE = "is not a regular file. Name one that is"
_TOO_LARGE = f"is larger than {LARGEST_FILE >> 20} MB. Name a smaller file"


def read_working_file(folder: Path, prefix: str, name: str) -> bytes | None:
    """Reads a file as it is on disk, or returns None if there is none. This call blocks."""
    _require_valid_name(name)
    root = folder.resolve()
    real = Path(os.path.realpath(root / prefix / name))
    if not real.is_relative_to(root):
        raise _file_error(name, _OUTSIDE)
    try:
        status = real.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISREG(status.st_mode) and status.st_size > LARGEST_FILE:
        raise _file_error(name, _TOO_LARGE)
    # This follows no link, so a link that was planted since the check above has no effect.
    content = None if real == root else read_inside(root, str(real.relative_to(root)), LARGEST_FILE)
    if content is None:
        raise _file_error(name, _NO_FILE)
    return content


async def read_committed_file(source: SourceRepository | None, name: str, commit: str) -> bytes | None:
    """Reads a file as the commit has it, or returns None if there is none."""
    _require_valid_name(name)
    path = posixpath.normpath(name)
    if path.startswith("/") or path.split("/")[0] == "..":
        raise _file_error(name, _OUTSIDE)
    if not (source and (known := await source.git.commit_of(commit))):
        raise checkout_error(f"The workspace has no commit {commit[:40]}. Save the work, and name its commit.")
    query = os.fsencode(f"{known}:{source.prefix}{'' if path == '.' else path}\n")
    answer = await source.git("cat-file", "--batch-check", "--follow-symlinks", stdin=query)
    match answer.partition("\n")[0].split():
        case [*_, "missing"] | ["dangling" | "notdir", _]:
            return None
        case ["symlink", _]:
            raise _file_error(name, _OUTSIDE)
        case [_, "blob", size] if int(size) > LARGEST_FILE:
            raise _file_error(name, _TOO_LARGE)
        case [blob, "blob", _]:
            with tempfile.NamedTemporaryFile() as file:
                await source.git.output("cat-file", "blob", blob, into=Path(file.name))
                return await asyncio.to_thread(file.read)
    raise _file_error(name, _NO_FILE)


def _require_valid_name(name: str) -> None:
    if not name or len(name) > 4096 or not name.isprintable():
        raise checkout_error(f"{beginning(name, 80)!r} is not the name of a file. Give a path inside the checkout.")


def _file_error(name: str, reason: str) -> RunnerError:
    return checkout_error(f"{beginning(name, 200)} {reason}.")
