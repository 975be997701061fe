"""Unmerged work, out of the workspaces' repositories and back. Git runs only there, never in an agent's checkout."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from hub.core.git import run_git

_PREFIXES = ("refs/nightdesk*/*", "refs/heads/nightdesk/")
_KEPT = "refs/nightdesk-kept/"


def bundle(repository: Path, checkouts: Collection[str], commits: Collection[str], file: Path) -> dict[str, str]:
    """Returns the refs. What the remotes' default branches hold is left out, so there may be no file.

    `commits` are those that the database's copy names: a ref may have moved on since that was taken.
    """
    listed = _refs(repository, *_PREFIXES)
    refs = {ref: commit for ref, commit in listed.items() if ref.rpartition("/")[2] in checkouts}
    refs |= {_KEPT + commit: commit for commit in _present(repository, commits) if commit not in refs.values()}
    published = "".join(f"^{commit}\n" for commit in _refs(repository, "refs/remotes/*/HEAD").values())
    tips = "".join(f"{commit}\n" for commit in refs.values())
    if not (refs and run_git(repository, "rev-list", "-1", "--stdin", stdin=tips + published)):
        return refs
    common, object_format = run_git(repository, "rev-parse", "--git-common-dir", "--show-object-format").splitlines()
    # A repository of our own holds the refs still while the hub moves the real ones.
    with tempfile.TemporaryDirectory(dir=file.parent) as folder:
        still = Path(folder)
        source = (repository / common).resolve()
        run_git(still, "init", "--quiet", "--bare", "--template=", f"--object-format={object_format}")
        (still / "objects/info/alternates").write_bytes(os.fsencode(source / "objects") + b"\n")
        if (source / "shallow").exists():
            shutil.copy(source / "shallow", still)
        run_git(still, "--git-dir=.", "update-ref", "--stdin", stdin=_creations(refs))
        run_git(still, "--git-dir=.", "bundle", "create", "--quiet", str(file), "--all", *published.split())
    return refs


def take_objects(repository: Path, refs: Mapping[str, str], file: Path) -> None:
    """Changes no ref. Raises unless the repository then has all of the work."""
    if file.exists():
        run_git(repository, "bundle", "unbundle", str(file))
    tips = "".join(f"{commit}\n" for commit in refs.values())
    run_git(repository, "rev-list", "--quiet", "--objects", "--stdin", "--not", "--all", stdin=tips)


def place_refs(repository: Path, refs: Mapping[str, str]) -> Iterator[str]:
    """No ref that exists is moved, as it may hold later work or be another hub's. Yields a sentence for each such."""
    existing = _refs(repository, *_PREFIXES)
    wanted = dict(refs)
    for ref, commit in refs.items():
        if existing.get(ref, commit) != commit:
            wanted[_KEPT + commit] = commit
            yield f"{ref} in {repository} has moved, and is left so. The backup's commit is {_KEPT}{commit}."
    missing = {ref: commit for ref, commit in wanted.items() if ref not in existing}
    run_git(repository, "update-ref", "--create-reflog", "--stdin", stdin=_creations(missing))


def _creations(refs: Mapping[str, str]) -> str:
    return "".join(f"create {ref} {commit}\n" for ref, commit in refs.items())


def _refs(repository: Path, *patterns: str) -> dict[str, str]:
    lines = run_git(repository, "for-each-ref", "--format=%(refname) %(objectname)", *patterns).splitlines()
    return dict(line.split(" ") for line in lines)


def _present(repository: Path, commits: Collection[str]) -> list[str]:
    lines = run_git(repository, "cat-file", "--batch-check", stdin="".join(f"{commit}\n" for commit in commits))
    return [line.split()[0] for line in lines.splitlines() if line.split()[1] == "commit"]
