"""A copy of a sign-in, in a folder that a running agent can write to. Every method here blocks."""

import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from hub.execution.acp.sign_in.stores import LARGEST_SIGN_IN

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


@dataclass(frozen=True)
class SignInCopy:
    """The file `name` under `folder`. No link below the folder is followed, as the agent may have made it."""

    folder: Path
    name: str

    def read(self) -> bytes | None:
        """Returns the content, or None unless it is a regular file that is small enough to be a sign-in."""
        try:
            with self._parent(make=False) as parent:
                descriptor = os.open(self._last, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
        except OSError:
            return None
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode) or status.st_size > LARGEST_SIGN_IN:
                return None
            return os.read(descriptor, LARGEST_SIGN_IN)
        finally:
            os.close(descriptor)

    def write(self, content: bytes) -> None:
        """Replaces the copy atomically, whatever the agent has put at its path."""
        draft = f".sign-in-{secrets.token_hex(8)}"
        with self._parent(make=True) as parent:
            try:
                with os.fdopen(
                    os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=parent), "wb"
                ) as file:
                    file.write(content)
                with suppress(FileNotFoundError):
                    if stat.S_ISDIR(os.lstat(self._last, dir_fd=parent).st_mode):
                        shutil.rmtree(self._last, dir_fd=parent)
                os.rename(draft, self._last, src_dir_fd=parent, dst_dir_fd=parent)
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(draft, dir_fd=parent)

    def remove(self) -> None:
        with suppress(OSError), self._parent(make=False) as parent:
            os.unlink(self._last, dir_fd=parent)

    @property
    def _last(self) -> str:
        return Path(self.name).name

    @contextmanager
    def _parent(self, make: bool) -> Iterator[int]:
        if make:
            self.folder.chmod(stat.S_IRWXU)
        current = os.open(self.folder, _FOLDER)
        try:
            for part in Path(self.name).parts[:-1]:
                if make:
                    _make_folder(part, current)
                above = current
                current = os.open(part, _FOLDER, dir_fd=above)
                os.close(above)
            yield current
        finally:
            os.close(current)


def _make_folder(name: str, parent: int) -> None:
    with suppress(FileNotFoundError):
        if stat.S_ISDIR(os.lstat(name, dir_fd=parent).st_mode):
            return
        os.unlink(name, dir_fd=parent)
    os.mkdir(name, 0o700, dir_fd=parent)
