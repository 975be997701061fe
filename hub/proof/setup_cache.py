"""Keeps installed packages from one run to the next, by lock file.

An entry is built in a folder that holds the manifests and nothing else, and is named by their content. So no other
file of a judged tree has a say in it, and runs get copies of it, never the entry itself.
"""

import asyncio
import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from hub.proof.dependencies import copy_into_tree, is_dependency_folder
from hub.proof.errors import WorkFailed
from hub.proof.servers import set_up
from hub.proof.shell import CommandRunner

MOST_ENTRIES = 8

_INSTALL = re.compile(
    r"\(?\s*(?:cd [\w./-]+|yarn|(?:npm(?: --prefix[ =]\S+)? (?:ci|install|i)|(?:pnpm|yarn|bun) install|"
    r"uv (?:sync|venv|pip (?:install|sync))|python[\d.]* -m venv|[\w./-]+/bin/(?:python[\d.]* -m )?pip3? install)"
    r"(?: +[\w.=/:@+-]+)*)\s*\)?"
)
_LOCK = re.compile(
    r"package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|(?:yarn|uv|bun)\.lockb?|.*requirements.*\.txt"
)
_MANIFEST = re.compile(
    r"package\.json|pnpm-workspace\.yaml|pyproject\.toml|uv\.toml|constraints.*\.txt|"
    r"\.(?:npmrc|yarnrc|yarnrc\.yml|nvmrc|python-version|tool-versions)"
)
_NEEDS_SOURCES = re.compile(
    rb'"(?:preinstall|install|postinstall|prepare)"\s*:|"(?:file|link|portal):|patchedDependencies|"workspaces"|'
    rb'workspace:|"@prisma/client"|\[build-system\]|editable = |^\s*(?:-e|\./?)(?:\s|\[|$)',
    re.MULTILINE,
)
_LARGEST_MANIFEST = 64 * 2**20
_ORIGIN = "origin"
_DRAFT = "draft-"
_EVICTED = ".old"


@dataclass(frozen=True)
class SetupCache:
    """The cache keeps installed packages, so that a run with the same manifests copies them and installs nothing."""

    folder: Path
    """Nothing in the sandbox can reach this folder."""
    env: Mapping[str, str]
    """The variables that may change what is installed."""

    async def set_up(self, command: str, shell: CommandRunner, timeout: float) -> None:
        """Runs `setup`. The installs at its start come from the cache, and the rest, such as a build, always runs."""
        installs, rest = split_installs(command)
        manifests = await asyncio.to_thread(_manifests, shell.folder) if installs else None
        if manifests:
            entry = self.folder / await asyncio.to_thread(self._cache_key, installs, manifests, shell)
            with suppress(WorkFailed, OSError):
                if not await asyncio.to_thread(entry.is_dir):
                    await self._build(entry, installs, manifests, shell, timeout)
                if await asyncio.to_thread(_restore, entry, shell.folder):
                    command = rest
        if command:
            await set_up(command, shell, timeout)

    def _cache_key(self, installs: str, manifests: dict[str, bytes], shell: CommandRunner) -> str:
        programs = filter(None, (shutil.which(name, path=shell.env.get("PATH")) for name in ("node", "python3")))
        inputs = [installs, sorted(self.env.items()), [(each, Path(each).stat().st_mtime) for each in programs]]
        inputs += sorted((name, hashlib.sha256(content).hexdigest()) for name, content in manifests.items())
        return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:32]

    async def _build(
        self, entry: Path, installs: str, manifests: dict[str, bytes], shell: CommandRunner, timeout: float
    ) -> None:
        draft = await asyncio.to_thread(self._draft, manifests)
        try:
            sandbox = shell.confinement(draft / "tree", Path(shell.env["HOME"]))
            await set_up(installs, replace(shell, folder=draft / "tree", sandbox=sandbox), timeout)
            await asyncio.to_thread(self._publish, draft, entry, shell.env["HOME"])
        finally:
            await asyncio.to_thread(shutil.rmtree, draft, ignore_errors=True)

    def _draft(self, manifests: dict[str, bytes]) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=self.folder, prefix=_DRAFT))
        for name, content in manifests.items():
            (draft / "tree" / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / "tree" / name).write_bytes(content)
        (draft / _ORIGIN).write_text(str(draft / "tree"))
        return draft

    def _publish(self, draft: Path, entry: Path, home: str) -> None:
        interpreters = [
            (draft / "tree" / name / "bin/python").resolve() for name in _dependency_folders(draft / "tree")
        ]
        # An interpreter that was downloaded for this run is deleted with it, so such an entry is not kept.
        if not any(path.is_relative_to(home) for path in interpreters):
            with suppress(OSError):  # Another run was first.
                draft.rename(entry)
        entries = sorted(self.folder.iterdir(), key=lambda each: each.stat().st_mtime, reverse=True)
        for old in entries[MOST_ENTRIES:]:
            # It is renamed first, so that no run takes half an entry for a whole one.
            shutil.rmtree(old.rename(old.with_suffix(_EVICTED)), ignore_errors=True)


def unfinished_entries(folder: Path) -> list[Path]:
    """Returns the entries that a killed run left half built or half removed. It blocks."""
    return [*folder.glob(f"{_DRAFT}*"), *folder.glob(f"*{_EVICTED}")]


def split_installs(command: str) -> tuple[str, str]:
    """Splits a command into the plain package installs at its start, and the rest.

    The rest repeats the installs' `cd` commands, so that it runs in the same folder.
    """
    steps = [step.strip() for step in command.split("&&")]
    taken = 0
    depth = 0
    cd_commands = []
    for number, step in enumerate(steps, 1):
        if not _INSTALL.fullmatch(step) or re.search(r" (?:-g|--global|--system|--user|-e|\.)(?: |$)", step):
            break
        if not depth and step.startswith("cd "):
            cd_commands.append(step)
        depth += step.count("(") - step.count(")")
        if not depth:
            taken = number
    installs = " && ".join(steps[:taken])
    if not steps[taken:]:
        return installs, ""
    return installs, " && ".join(cd_commands + steps[taken:])


def _manifests(tree: Path) -> dict[str, bytes] | None:
    """Returns the manifests' contents by path.

    Returns None if there is no lock file, or if the install would read other files too.
    """
    found = {}
    for file in tree.rglob("*"):
        is_lock = _LOCK.fullmatch(file.name)
        if (is_lock or _MANIFEST.fullmatch(file.name)) and not file.is_dir():
            if file.resolve() != tree.resolve() / file.relative_to(tree) or file.stat().st_size > _LARGEST_MANIFEST:
                return None
            content = file.read_bytes()
            found[str(file.relative_to(tree))] = content
            if file.suffix != ".lock" and "-lock" not in file.name and _NEEDS_SOURCES.search(content):
                return None
    return found if any(_LOCK.fullmatch(Path(name).name) for name in found) else None


def _dependency_folders(tree: Path) -> Iterator[str]:
    for parent, folders, _ in os.walk(tree):
        for name in [name for name in folders if is_dependency_folder(Path(parent, name))]:
            folders.remove(name)
            if not Path(parent, name).is_symlink():
                yield str(Path(parent, name).relative_to(tree))


def _restore(entry: Path, tree: Path) -> bool:
    os.utime(entry)
    origin = Path((entry / _ORIGIN).read_text())
    copied = [copy_into_tree(name, entry / "tree", tree, origin) for name in _dependency_folders(entry / "tree")]
    return bool(copied) and all(copied)
