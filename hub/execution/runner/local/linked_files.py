"""Fills in what a commit only points to: its submodules, and its files in Git LFS."""

import asyncio
import hashlib
import os
import re
import shutil
import tempfile
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from hub.core.markup import code_span
from hub.execution.runner.errors import RunnerError
from hub.execution.runner.local.commit_changes import LFS_POINTER, LONGEST_POINTER
from hub.execution.runner.local.files import read_inside
from hub.execution.runner.local.git import LONGEST_LISTING, Git, checkout_error, git_error_text
from hub.execution.runner.local.source import SourceRepository
from hub.sandbox.links import parent_inside
from hub.settings.home import Home

MOST_SUBMODULES = 100
_DEEPEST = 4
_MOST_NAMED = 5
_POINTERS = """
export GIT_LITERAL_PATHSPECS=0
git grep -q filter=lfs "$1" -- ':(glob)**/.gitattributes' || exit 0
git grep -zlI -e '^version https://git-lfs.github.com/spec/v1$' "$1" -- || [ $? = 1 ]
"""
# The arguments are the folder, the repository that has the commit, and the commit. The ref marks it as published.
_CHECK_OUT = """
git init --quiet --template= "$1"
cd "$1"
git -c protocol.file.allow=always fetch --quiet --no-tags --depth=1 "$2" "+$3:refs/remotes/origin/pinned"
git -c filter.lfs.smudge= -c filter.lfs.process= -c filter.lfs.required=false checkout --quiet --detach "$3"
rm -f .git/FETCH_HEAD
"""
# A checkout has no Git LFS. This filter gives a file its pointer if it is unchanged, or only moved or copied.
_CLEAN = r"""f() {
    copy=$(mktemp); cat >"$copy"
    oid=$( (sha256sum || shasum -a 256) <"$copy" 2>/dev/null | cut -c1-64)
    if git cat-file blob ":$1" 2>/dev/null | head -c 1024 | grep -aqx "oid sha256:$oid"; then git cat-file blob ":$1"
    elif GIT_LITERAL_PATHSPECS=0 git grep --cached -q "^oid sha256:$oid$" -- ':(top,attr:filter=lfs)'; then
        echo "version https://git-lfs.github.com/spec/v1"; echo "oid sha256:$oid"; echo size $(wc -c <"$copy")
    else cat "$copy"; fi
    rm "$copy"
}; f %f"""
# A submodule that is as the hub made it, and whose pin has moved since. The next save would move the pin back.
_EMPTY_OUTDATED = """
git -c core.quotePath=false ls-files --stage | grep ^160000 | while read -r _ pin _ folder; do
    [ -d "$folder/.git" ] && (
        unset GIT_DIR GIT_WORK_TREE
        cd "$folder" && head=$(git rev-parse HEAD) && [ "$head" != "$pin" ] &&
        [ "$head" = "$(git rev-parse --quiet --verify origin/pinned)" ] && [ -z "$(git status --porcelain)" ] &&
        [ -z "$(git rev-list -1 --all --not --remotes)" ]
    ) && rm -rf -- "$folder" && mkdir -- "$folder" && echo "$folder" || :
done
"""
_fetching: dict[Path, asyncio.Lock] = defaultdict(asyncio.Lock)


@dataclass(frozen=True)
class _Submodule:
    name: str
    path: str
    url: str
    commit: str


class LinkedFiles:
    """Fetches with the operator's git, and follows no link in the tree that it fills.

    Addresses are read from a trusted commit, as those of the work could name any repository that the operator can read.
    """

    def __init__(self, source: SourceRepository, home: Home) -> None:
        self._source = source
        self._mirrors = home.environments / "@submodules"

    async def add_to_export(self, tree: Path, commit: str, trusted: str | None) -> list[str]:
        """Returns sentences about what could not be filled in."""
        notes = []
        if await asyncio.to_thread((tree / ".gitmodules").exists):
            trusted = trusted or await self._source.git.commit_of("HEAD")
            origin = (await self._source.git.attempt("remote", "get-url", "origin")).stdout.decode().strip()
            parent = _Parent(self._source.git, self._source.common_dir, origin or str(self._source.root))
            notes += await self._add_submodules(parent, tree, commit, trusted, 0)
        if pointers := await self._pointers(commit):
            notes += await self._add_large_files(tree, commit, pointers)
        return notes[:_MOST_NAMED]

    async def add_to_checkout(self, git: Git, commit: str, trusted: str | None) -> list[str]:
        notes = await self.add_to_export(git.folder, commit, trusted)
        if pointers := await self._pointers(commit):
            await git("config", "filter.lfs.clean", _CLEAN)
            # The index still has the pointers' sizes, by which git would take the files for changed.
            await git("update-index", "--remove", "-z", "--stdin", stdin=os.fsencode("\0".join(pointers) + "\0"))
        return notes

    async def _pointers(self, commit: str) -> list[str]:
        listing = (await self._source.git.script(_POINTERS, commit, limit=LONGEST_LISTING)).stdout
        return [name.removeprefix(f"{commit}:") for name in os.fsdecode(listing).split("\0") if name]

    async def _add_submodules(
        self, parent: "_Parent", tree: Path, commit: str, trusted: str | None, depth: int
    ) -> list[str]:
        notes = []
        for submodule in await _submodules(parent, commit, trusted):
            if await asyncio.to_thread(_is_empty_folder, tree, tree / submodule.path):
                try:
                    notes += await self._add_submodule(parent, tree, submodule, depth)
                except (RunnerError, OSError) as error:
                    notes.append(f"The submodule {code_span(submodule.path)} is empty. {error}")
        return notes

    async def _add_submodule(self, parent: "_Parent", tree: Path, submodule: _Submodule, depth: int) -> list[str]:
        """The operator's git must not work in the tree, so the submodule is made beside it."""
        inner = await self._find(parent, submodule)
        folder = Path(await asyncio.to_thread(tempfile.mkdtemp, dir=tree.parent, suffix=".unfinished"))
        notes = []
        try:
            await self._source.git.script(_CHECK_OUT, str(folder), str(inner.git_dir), submodule.commit)
            if depth < _DEEPEST and await asyncio.to_thread((folder / ".gitmodules").exists):
                notes = await self._add_submodules(inner, folder, submodule.commit, submodule.commit, depth + 1)
            await asyncio.to_thread(_move_in, folder, tree, submodule.path)
        finally:
            await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
        return notes

    async def _find(self, parent: "_Parent", submodule: _Submodule) -> "_Parent":
        """Returns a repository that has the submodule's commit: the operator's own, or else the hub's mirror."""
        if not submodule.url:
            raise checkout_error("The base does not say where it comes from.")
        own = parent.git_dir / "modules" / submodule.name
        has_own = ".." not in own.parts and await asyncio.to_thread((own / "HEAD").is_file)
        # If the operator's copy is broken, the mirror serves.
        with suppress(RunnerError):
            if has_own and await self._git_in(own).commit_of(submodule.commit):
                return _Parent(self._git_in(own), own, submodule.url)
        mirror = self._mirrors / hashlib.sha256(os.fsencode(submodule.url)).hexdigest()[:24]
        git = self._git_in(mirror)
        async with _fetching[mirror]:
            await asyncio.to_thread(mirror.mkdir, parents=True, exist_ok=True)
            await git("init", "--quiet", "--bare", "--template=")
            if not await git.commit_of(submodule.commit):
                # As in git's own submodules, a repository from the network may not name a local one.
                is_local = parent.url.startswith(("/", "file:"))
                protocols = "https:http:ssh:git" + (":file" if is_local else "")
                git = replace(git, env={**git.env, "GIT_ALLOW_PROTOCOL": protocols})
                refs = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
                done = await git.attempt("fetch", "--quiet", "--", submodule.url, *refs)
                if not await git.commit_of(submodule.commit):
                    reason = git_error_text(done.stderr) if done.code else "no branch there has its commit"
                    raise checkout_error(f"It could not be fetched: {reason}.")
        return _Parent(git, mirror, submodule.url)

    def _git_in(self, git_dir: Path) -> Git:
        git = self._source.git
        return replace(git, folder=git_dir, env={**git.env, "GIT_DIR": str(git_dir)}, common_dir=None)

    async def _add_large_files(self, tree: Path, commit: str, names: list[str]) -> list[str]:
        store = self._source.common_dir / "lfs/objects"
        if not (missing := await asyncio.to_thread(_replace_pointers, tree, names, store)):
            return []
        done = await self._source.git.attempt("lfs", "fetch", "origin", commit)
        if not (missing := await asyncio.to_thread(_replace_pointers, tree, missing, store)):
            return []
        reason = git_error_text(done.stderr) if shutil.which("git-lfs") else "git-lfs is not installed"
        return [f"{len(missing):,} of the Git LFS files, such as {code_span(missing[0])}, are only pointers: {reason}."]


@dataclass(frozen=True)
class _Parent:
    git: Git
    git_dir: Path
    url: str


async def empty_outdated_submodules(git: Git) -> bool:
    """Returns whether there were any. They are filled again before the next turn."""
    if not await asyncio.to_thread((git.folder / ".gitmodules").exists):
        return False
    return bool((await git.script(_EMPTY_OUTDATED)).stdout)


def _move_in(folder: Path, tree: Path, name: str) -> None:
    folder.chmod(0o755)
    with parent_inside(tree, name, create=False) as (parent, leaf):
        os.rename(folder, leaf, dst_dir_fd=parent)


async def _submodules(parent: _Parent, commit: str, trusted: str | None) -> list[_Submodule]:
    settings = {}
    if trusted:
        listed = await parent.git.attempt("config", "-z", "--blob", f"{trusted}:.gitmodules", "--list")
        settings = dict(entry.partition("\n")[::2] for entry in os.fsdecode(listed.stdout).split("\0"))
    names = {path: key[len("submodule.") : -len(".path")] for key, path in settings.items() if key.endswith(".path")}
    listing = (await parent.git.script('git ls-tree -rz --full-tree "$1"', commit, limit=LONGEST_LISTING)).stdout
    found = []
    for pinned, path in re.findall(r"(?:^|\0)160000 commit (\w+)\t([^\0]+)", os.fsdecode(listing))[:MOST_SUBMODULES]:
        name = names.get(path, "")
        found.append(_Submodule(name, path, _absolute(settings.get(f"submodule.{name}.url", ""), parent.url), pinned))
    return found


def _absolute(url: str, parent: str) -> str:
    """Resolves an address such as `../lib.git` as git does."""
    if not url.startswith(("./", "../")):
        return url
    base = parent.rstrip("/")
    separator = "/"
    url = url.removeprefix("./")
    while url.startswith("../"):
        url = url.removeprefix("../")
        cut = max(base.rfind("/"), base.rfind(":"))
        separator = base[cut]
        base = base[:cut]
    return base + separator + url


def _is_empty_folder(tree: Path, folder: Path) -> bool:
    is_inside = folder.resolve() == tree.resolve() / folder.relative_to(tree)
    return is_inside and folder.is_dir() and not any(folder.iterdir())


def _replace_pointers(tree: Path, names: list[str], store: Path) -> list[str]:
    """Returns the files whose content the store lacks. This blocks."""
    missing = []
    for name in names:
        if not (pointer := LFS_POINTER.fullmatch(read_inside(tree, name, LONGEST_POINTER) or b"")):
            continue
        oid = pointer["oid"].decode()
        content = store / oid[:2] / oid[2:4] / oid
        if content.is_file():
            with parent_inside(tree, name, create=False) as (parent, leaf), content.open("rb") as source:
                descriptor = os.open(leaf, os.O_WRONLY | os.O_TRUNC | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
                with os.fdopen(descriptor, "wb") as target:
                    shutil.copyfileobj(source, target)
        else:
            missing.append(name)
    return missing
