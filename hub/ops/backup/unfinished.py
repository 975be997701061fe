"""A restore that has not finished. While its record is in the home no hub starts, and the next restore starts over."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from hub.core.errors import InputError
from hub.core.git import GitError, run_git
from hub.settings.home import Home

_DRAFT_PREFIX = ".restoring-"


@contextmanager
def restore_draft(home: Home, archive: Path) -> Iterator[Path]:
    """Gives a folder to unpack into. The caller owns the home, which must hold nothing but an unfinished restore."""
    leftovers = _leftovers(home)
    harmless = (home.lock, home.backup_lock, home.restore_record, home.root / "lost+found", archive)
    if found := sorted(path.name for path in home.root.iterdir() if path not in (*harmless, *leftovers)):
        raise InputError(
            f"{home.root} is not empty (it holds {', '.join(found[:3])}). "
            "Move it aside, or set NIGHTDESK_HOME to a new folder."
        )
    home.root.chmod(0o700)
    _remove(leftovers)
    was_unfinished = home.restore_record.exists()
    home.restore_record.write_bytes(b"")
    try:
        yield Path(tempfile.mkdtemp(prefix=_DRAFT_PREFIX, dir=home.root))
    except BaseException:
        _remove(_leftovers(home))
        if not was_unfinished:
            home.restore_record.unlink()
        raise
    _remove(home.root.glob(f"{_DRAFT_PREFIX}*"))
    os.sync()
    home.restore_record.unlink()


def move_into_home(home: Home, source: Path, target: Path) -> None:
    """The name is recorded first, so that the next restore can tell this file from one of the operator's."""
    with home.restore_record.open("ab") as record:
        record.write(os.fsencode(target.relative_to(home.root).parts[0]) + b"\0")
        record.flush()
        os.fsync(record.fileno())
    target.parent.mkdir(parents=True, exist_ok=True)
    source.rename(target)


def unlock_refs(repository: Path, refs: Iterable[str]) -> None:
    """Removes the locks that git leaves on these refs when it is killed along with a restore."""
    try:
        git_folder = repository / run_git(repository, "rev-parse", "--git-common-dir").removesuffix("\n")
    except GitError:
        return
    for ref in refs:
        (git_folder / f"{ref}.lock").unlink(missing_ok=True)


def _leftovers(home: Home) -> list[Path]:
    """Lists what an unfinished restore put into the home."""
    recorded = home.restore_record.read_bytes().split(b"\0") if home.restore_record.exists() else []
    return [
        path
        for path in home.root.iterdir()
        if os.fsencode(path.name) in recorded or path.name.startswith(_DRAFT_PREFIX)
    ]


def _remove(paths: Iterable[Path]) -> None:
    for path in list(paths):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
