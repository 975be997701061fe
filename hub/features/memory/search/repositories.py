"""Recognises a git repository wherever it lies. All of this blocks, so it runs in a thread."""

import hashlib
import os
from pathlib import Path

from pydantic import BaseModel

from hub.core.git import GitError, run_git
from hub.core.markup import valid_unicode

_GIT_SECONDS = 10


class RepositoryIdentity(BaseModel, frozen=True, defer_build=True):
    """What stays the same when a repository is moved or cloned."""

    roots: tuple[str, ...]
    """Its commits that have no parent."""
    origin: str
    """A digest of the remote's URL, which may hold a token. Empty where there is no remote."""

    def is_related_to(self, other: "RepositoryIdentity") -> bool:
        """Says whether they share a root commit or a remote. A shallow clone shares only the remote."""
        return bool(set(self.roots) & set(other.roots)) or (bool(self.origin) and self.origin == other.origin)

    def has_another_remote_than(self, other: "RepositoryIdentity") -> bool:
        return bool(self.origin and other.origin) and self.origin != other.origin


def repository_at(path: str) -> RepositoryIdentity | None:
    """Identifies the repository. Returns None for a missing or plain folder, or if git can tell nothing about it."""
    if not path or not any(os.path.lexists(Path(path, name)) for name in (".git", "HEAD")):
        return None
    roots = _git(path, "rev-list", "--max-parents=0", "--branches", "--remotes").split()
    url = _git(path, "config", "--local", "--get", "remote.origin.url").strip()
    if not roots and not url:
        return None
    return RepositoryIdentity(
        roots=tuple(sorted(roots)), origin=hashlib.sha256(url.encode()).hexdigest() if url else ""
    )


def _git(path: str, *arguments: str) -> str:
    """Git's output, or nothing where it fails."""
    env = {"GIT_CEILING_DIRECTORIES": str(Path(path).parent), "GIT_NO_LAZY_FETCH": "1"}
    try:
        return valid_unicode(run_git(Path(path), *arguments, env=env, timeout=_GIT_SECONDS))
    except GitError:
        return ""
