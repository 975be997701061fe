"""Has the gate judge a fresh export of the work, in a helper process."""

import asyncio
import itertools
import os
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter

from hub.execution.runner.local import copies
from hub.execution.runner.local.admission import Admission
from hub.execution.runner.local.files import files_under, read_inside, write_inside
from hub.execution.runner.local.gate_runs import GateRuns
from hub.execution.runner.local.git import checkout_error, complaint
from hub.execution.runner.local.source import Source
from hub.execution.runner.local.workspace import Machine, Workspace
from hub.execution.runner.verification import VerifyRequest
from hub.proof.changes import unseen_changes
from hub.proof.errors import Broken, Stopped
from hub.proof.report import Report, Verdict, gate_result
from hub.proof.request import GateRequest
from hub.proof.trees import Trees
from hub.sandbox.confinement import Confinement


@dataclass(frozen=True)
class Subject:
    """Where the work to be judged is."""

    workspace: Workspace
    source: Source | None
    folder: Path
    """All that the agent may write to."""
    prefix: str
    """Where the workspace lies within that."""
    is_checkout: bool


class GateRunner:
    def __init__(self, machine: Machine, chromium: Path | None) -> None:
        self._machine = machine
        self._chromium = chromium
        self._runs = GateRuns(machine)
        self._admission = Admission(machine.clock)

    async def start(self) -> None:
        await self._runs.start()

    async def close(self) -> None:
        await self._runs.close()

    async def verify(self, request: VerifyRequest, subject: Subject) -> Report:
        workspace = subject.workspace.name
        async with self._admission.place(workspace), self._runs.folder(workspace) as scratch:
            try:
                return await self._stored(await self._run(await self._order(request, subject, scratch)))
            except Stopped as stop:
                return Report(stop.verdict, checks=(stop.result,))

    async def _order(self, request: VerifyRequest, subject: Subject, scratch: Path) -> GateRequest:
        source = subject.source
        settings = subject.workspace.settings
        home = self._machine.home
        sandboxed = await subject.workspace.machine.sandboxed()
        objects, object_format = (source.objects, source.object_format) if source else ((), "sha1")
        trees = await Trees.apart(self._machine.launcher, scratch / "git", objects, object_format)
        if request.commit:
            if not (source and (commit := await source.git.commit_of(request.commit))):
                raise checkout_error(f"The repository has no commit {request.commit[:12]}. Save the work again.")
            tree = await trees.git("rev-parse", f"{commit}^{{tree}}")
            prefix = source.prefix
            base = request.checkout.base_commit
        else:
            confinement = Confinement((scratch,), (subject.folder, *objects)) if sandboxed else None
            tree = await _tree_of(subject, replace(trees, confinement=confinement))
            prefix = ""
            base = None
        protect = [prefix + pattern.removeprefix("./") for pattern in request.proof.app.protect]
        notes = []
        if protect and not base:
            notes.append("This work has no base commit, so `protect` could not be applied.")
        work = scratch / "work"
        before = scratch / "base"
        if submodules := await trees.export(tree, work, base, protect):
            notes.append(f"Submodules are not part of the judged tree: {', '.join(submodules[:5])}.")
        compares = bool(base and request.compare and request.browser and request.proof.routes)
        if base and compares:
            await trees.export(base, before)
        if not await asyncio.to_thread(_is_a_folder, work, prefix):
            raise Broken("export", f"The work has no folder {prefix}, or a link in its place. Bring the folder back.")
        secrets = await asyncio.to_thread(_hand_over, subject, prefix, (work, before) if compares else (work,))
        await asyncio.to_thread((scratch / "evidence").mkdir)
        return GateRequest(
            proof=request.proof,
            home=home.root,
            scratch=scratch,
            evidence=scratch / "evidence",
            cache=self._runs.cache(subject.workspace.name),
            work=work,
            base=before if compares else None,
            prefix=prefix,
            tree=tree,
            env=dict(settings.env),
            sandboxed=sandboxed,
            chromium=self._chromium,
            browser=request.browser,
            commands=request.commands,
            accepted=request.accepted,
            secrets=tuple(secrets),
            notes=tuple(notes),
            unseen=await unseen_changes(request.proof, trees, base, tree, prefix),
        )

    async def _run(self, order: GateRequest) -> Report:
        done = await self._machine.launcher.run(
            (sys.executable, "-P", "-m", "hub.proof.helper"),
            cwd=Path("/"),
            env=os.environ,
            confinement=None,
            stdin=TypeAdapter(GateRequest).dump_json(order),
        )
        if done.code or done.cut:
            reason = complaint(done.stderr.strip().rpartition(b"\n")[2])
            result = gate_result("gate", Verdict.BLOCKED, f"The gate stopped unexpectedly: {reason}. Run it again.")
            return Report(Verdict.BLOCKED, order.tree, (result,))
        return TypeAdapter(Report).validate_json(done.stdout)

    async def _stored(self, report: Report) -> Report:
        async def store(file: str) -> str:
            return await self._machine.blobs.put(await asyncio.to_thread(Path(file).read_bytes))

        pictures = [
            replace(picture, file=await store(picture.file), slices=tuple([await store(f) for f in picture.slices]))
            for picture in report.pictures
        ]
        return replace(report, pictures=tuple(pictures), html=report.html and await store(report.html))


async def _tree_of(subject: Subject, trees: Trees) -> str:
    """Git runs with none of the folder's own settings, which an agent may have written."""
    folder = await asyncio.to_thread(subject.folder.resolve)
    source = subject.source
    if source:
        # What git tracks counts even if a pattern ignores it.
        if head := await source.git.commit_of("HEAD"):
            await trees.attempt("read-tree", f"{head}:{source.prefix}")
        await asyncio.to_thread(_inherit_ignores, source, trees.index.parent / "info/exclude")
    return await replace(trees, cwd=folder, env={**trees.env, "GIT_WORK_TREE": str(folder)}).working_tree()


def _is_a_folder(export: Path, prefix: str) -> bool:
    return (export / prefix).is_dir() and (export / prefix).resolve() == export.resolve() / prefix


def _inherit_ignores(source: Source, exclude: Path) -> None:
    lists = [(source.common_dir, "info/exclude")] + [(source.root, ".gitignore")] * bool(source.prefix)
    exclude.write_bytes(b"\n".join(read_inside(root, name, copies.LARGEST_FILE) or b"" for root, name in lists))


def _hand_over(subject: Subject, prefix: str, exports: tuple[Path, ...]) -> list[str]:
    """Puts the operator's `copy` files into the exports, and returns the secrets in them. Blocks."""
    settings = subject.workspace.settings
    if not (origin := settings.path):
        return []
    files = (file for entry in settings.copied for file in files_under(origin, entry))
    for name in itertools.islice(files, copies.MOST_FILES):
        # In a shared folder an agent may have laid a link to what it cannot read itself.
        real = (origin / name).resolve() if subject.is_checkout else origin / name
        root, leaf = (real.parent, real.name) if subject.is_checkout else (origin, name)
        if (content := read_inside(root, leaf, copies.LARGEST_FILE)) is not None:
            for export in exports:
                with suppress(OSError):
                    if not os.path.lexists(export / prefix / name):
                        write_inside(export, prefix + name, content, real.stat().st_mode & 0o777)
    return copies.secrets_in(origin, settings.copied)
