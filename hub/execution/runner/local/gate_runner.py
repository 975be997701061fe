"""Runs the gate on a fresh export of the work, in a helper process."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter

from hub.core.redaction import current_redactor
from hub.execution.runner.local import copies
from hub.execution.runner.local.environments.finding import TrustedBase
from hub.execution.runner.local.environments.provisioning import Environments
from hub.execution.runner.local.gate_network import helper_network, prepare_network
from hub.execution.runner.local.gate_runs import GateRunFolders
from hub.execution.runner.local.gate_slots import GateSlots
from hub.execution.runner.local.gate_trees import tree_of_folder, tree_of_save
from hub.execution.runner.local.git import checkout_error, git_error_text
from hub.execution.runner.local.linked_files import LinkedFiles
from hub.execution.runner.local.source import SourceRepository
from hub.execution.runner.local.workspace import RunnerContext, Workspace
from hub.execution.runner.verification import VerifyRequest
from hub.proof.change.exports import ChangeExporter
from hub.proof.changes import changed_files, unchecked_ui_changes
from hub.proof.checks import Proof
from hub.proof.discovery.surroundings import without_variables
from hub.proof.errors import GateStopped, WorkFailed
from hub.proof.guesses import run_with_guesses
from hub.proof.installs import in_sequence
from hub.proof.report import Report, Verdict, gate_result
from hub.proof.request import GateRequest
from hub.proof.trees import GitTrees
from hub.sandbox.child import Child
from hub.sandbox.confinement import Confinement
from hub.sandbox.limits import ResourceLimits
from hub.sandbox.network.rules import NetworkRules
from hub.sandbox.network.variables import read_by_gateway


@dataclass(frozen=True)
class WorkLocation:
    """Says where on disk a checkout's work is, for the gate and for reading files."""

    workspace: Workspace
    source: SourceRepository | None
    folder: Path
    """The folder that the agent may write to."""
    prefix: str
    """The workspace's path inside that folder."""
    is_checkout: bool


class GateRunner:
    """Exports a checkout's work, runs the gate on it in a helper process, and stores the evidence."""

    def __init__(self, context: RunnerContext, environments: Environments, chromium: Path | None) -> None:
        self._environments = environments
        self._context = context
        self._chromium = chromium
        self._runs = GateRunFolders(context)
        self._slots = GateSlots(context.clock)

    async def start(self) -> None:
        await self._runs.start()

    async def close(self) -> None:
        await self._runs.close()

    async def verify(self, request: VerifyRequest, location: WorkLocation) -> Report:
        base = request.checkout.base_commit if request.commit else None

        async def on_work(proof: Proof) -> Report:
            return await self._verify(replace(request, proof=proof), location)

        async def on_base(proof: Proof) -> Report:
            return await self._verify(VerifyRequest(request.checkout, proof, base, compare=False), location)

        async with self._slots.acquire(location.workspace.name):
            return await run_with_guesses(request.proof, on_work, on_base if base else None)

    @asynccontextmanager
    async def previewing(self, request: VerifyRequest, location: WorkLocation, sockets: Path) -> AsyncIterator[Child]:
        """Yields a process that starts the work's app as the gate would, and serves it at sockets in that folder."""
        rules = location.workspace.network_rules(request.checkout.hosts)
        async with self._prepared(request, location, rules) as gate_request:
            with helper_network(rules, gate_request.refusals) as network:
                helper = await self._context.launcher.spawn(
                    (sys.executable, "-P", "-m", "hub.proof.preview", str(sockets)),
                    cwd=Path("/"),
                    env=_helper_environment(gate_request),
                    confinement=None,
                    network=network,
                )
                try:
                    helper.stdin.write(TypeAdapter(GateRequest).dump_json(gate_request))
                    helper.stdin.close()
                    yield helper
                finally:
                    await helper.end()

    async def _verify(self, request: VerifyRequest, location: WorkLocation) -> Report:
        rules = location.workspace.network_rules(request.checkout.hosts)
        try:
            async with self._prepared(request, location, rules) as gate_request:
                return await self._store_evidence(await self._run(gate_request, rules))
        except GateStopped as stop:
            return Report(stop.verdict, checks=(stop.result,))

    @asynccontextmanager
    async def _prepared(
        self, request: VerifyRequest, location: WorkLocation, rules: NetworkRules
    ) -> AsyncIterator[GateRequest]:
        """Yields the helper's request, with exports that last as long as the block, and the packages of each."""
        workspace = location.workspace
        base = None
        if location.source and request.commit and request.checkout.base_commit and request.checkout.has_own_base:
            base = TrustedBase(location.source, request.checkout.base_commit)
        async with self._runs.folder(workspace.name) as scratch:
            built = await self._build_request(request, location, scratch, rules)
            app = built.proof.app
            if app.found and workspace.settings.copied:
                # An app lets a variable beat its `.env`, so a guess from `.env.example` would hide the real value.
                names = await asyncio.to_thread(
                    copies.variables_in_copies, workspace.settings, built.work / built.prefix
                )
                app = app.model_copy(update={"env": without_variables(app.env, names)})
            # An app that runs elsewhere needs no packages, unless commands run beside it.
            own_setup = None if app.url and not request.commands else workspace.settings.setup
            with ExitStack() as held:
                if setup := in_sequence(own_setup, app.setup):
                    for export in built.exports:
                        provision = await self._environments.for_export(workspace, export, built.prefix, app, base)
                        built.provisions[export] = provision
                        held.enter_context(self._environments.holding(workspace, provision))
                    timeout = max(app.setup_timeout, workspace.settings.setup_timeout if own_setup else 0)
                    app = app.model_copy(update={"setup": setup, "setup_timeout": timeout})
                yield replace(built, proof=built.proof.model_copy(update={"app": app}))

    async def _add_linked_files(
        self, request: VerifyRequest, source: SourceRepository, exports: tuple[Path, ...]
    ) -> list[str]:
        """Fills in submodules and Git LFS files, as the commit that each export stands for has them."""
        base = request.checkout.base_commit
        earlier = {"base": base, "baseline": base, "before": (request.before and request.before.commit) or base}
        linked = LinkedFiles(source, self._context.home)
        notes = []
        for export in exports:
            if commit := earlier.get(export.name, request.commit):
                notes += await linked.add_to_export(export, commit, base if request.checkout.has_own_base else None)
        return list(dict.fromkeys(notes))

    async def _build_request(
        self, request: VerifyRequest, location: WorkLocation, scratch: Path, rules: NetworkRules
    ) -> GateRequest:
        """Exports the work, and the base if the two are compared, into `scratch`. Returns the helper's request."""
        source = location.source
        settings = location.workspace.settings
        home = self._context.home
        sandboxed = await location.workspace.context.sandboxed()
        objects, object_format = (source.objects, source.object_format) if source else ((), "sha1")
        trees = await GitTrees.create_isolated(self._context.launcher, scratch / "git", objects, object_format)
        if request.commit:
            if not (source and (commit := await source.git.commit_of(request.commit))):
                raise checkout_error(f"The repository has no commit {request.commit[:12]}. Save the work again.")
            tree = await trees.git("rev-parse", f"{commit}^{{tree}}")
            prefix = source.prefix
            base = request.checkout.base_commit
        else:
            confinement = Confinement((scratch,), (location.folder, *objects)) if sandboxed else None
            tree = await tree_of_folder(location.folder, source, replace(trees, confinement=confinement))
            prefix = ""
            base = None
        exporter = ChangeExporter(trees, request.proof, prefix)
        if request.tests_from:
            tree = await exporter.with_tests_of(tree, request.tests_from)
        change = None
        if request.proof.checks and (earlier := await self._earlier_trees(request, tree, source, trees, scratch)):
            change = await exporter.export(tree, *earlier, scratch)
        protect = [prefix + pattern.removeprefix("./") for pattern in request.proof.app.protect]
        notes = []
        if protect and not base:
            notes.append("This work has no base commit, so `protect` could not be applied.")
        work = scratch / "work"
        before = scratch / "base"
        if (submodules := await trees.export(tree, work, base, protect)) and not request.commit:
            notes.append(f"Submodules are not part of the judged tree: {', '.join(submodules[:5])}.")
        compares = bool(base and request.compare and request.browser and request.proof.routes)
        if base and compares:
            await trees.export(base, before)
        if not await asyncio.to_thread(_is_a_folder, work, prefix):
            raise WorkFailed(
                "export", f"The work has no folder {prefix}, or a link in its place. Bring the folder back."
            )
        exports = (work, *([before] if compares else ()), *(change.folders if change else ()))
        if source and request.commit:
            notes += await self._add_linked_files(request, source, exports)
        secrets = await asyncio.to_thread(copies.copy_into_exports, settings, prefix, exports, location.is_checkout)
        await asyncio.to_thread((scratch / "evidence").mkdir)
        return GateRequest(
            proof=request.proof,
            home=home.root,
            scratch=scratch,
            evidence=scratch / "evidence",
            work=work,
            base=before if compares else None,
            base_tree=base,
            changed=await changed_files(trees, base, tree, prefix) if compares else (),
            seen=home.seen_pages,
            is_isolated=sandboxed and not (rules.is_open or rules.hosts),
            change=change,
            prefix=prefix,
            tree=tree,
            env=dict(settings.env),
            sandboxed=sandboxed,
            readable=settings.readable,
            limits=ResourceLimits.of(settings),
            workspaces=self._context.launcher.workspaces,
            chromium=self._chromium,
            browser=request.browser,
            commands=request.commands,
            accepted=request.accepted,
            secrets=(*secrets, *current_redactor().known),
            notes=tuple(notes),
            lacks_earlier_tests=not change and bool(request.first_save or (request.before and request.before.files)),
            unseen=await unchecked_ui_changes(request.proof, trees, base, tree, prefix),
            refusals=await asyncio.to_thread(prepare_network, scratch, rules) if sandboxed else None,
        )

    async def _earlier_trees(
        self, request: VerifyRequest, tree: str, source: SourceRepository | None, trees: GitTrees, scratch: Path
    ) -> tuple[str, str] | None:
        """Returns the tree before the request and that of the base, if both are known."""
        if request.commit:
            base = request.checkout.base_commit
            if not (request.before and source and base):
                return None
            before = await source.git.commit_of(request.before.commit or base)
            return (before, base) if before else None
        save = request.before.files if request.before else None
        if not (save or request.first_save):
            return None
        # With no request there is nothing to prove, but another thread may have changed the tests.
        before = await tree_of_save(save, scratch / "saved-before", source, trees, self._context) if save else tree
        first = before
        if request.first_save and request.first_save != save:
            first = await tree_of_save(request.first_save, scratch / "saved-first", source, trees, self._context)
        return (before, first) if before and first else None

    async def _run(self, gate_request: GateRequest, rules: NetworkRules) -> Report:
        with helper_network(rules, gate_request.refusals) as network:
            done = await self._context.launcher.run(
                (sys.executable, "-P", "-m", "hub.proof.helper"),
                cwd=Path("/"),
                env=_helper_environment(gate_request),
                confinement=None,
                stdin=TypeAdapter(GateRequest).dump_json(gate_request),
                network=network,
            )
        if done.code or done.cut:
            reason = git_error_text(done.stderr.strip().rpartition(b"\n")[2])
            result = gate_result("gate", Verdict.BLOCKED, f"The gate stopped unexpectedly: {reason}. Run it again.")
            return Report(Verdict.BLOCKED, gate_request.tree, (result,))
        return TypeAdapter(Report).validate_json(done.stdout)

    async def _store_evidence(self, report: Report) -> Report:
        """Moves the report's files into the blob store, and returns the report with blob ids in place of paths."""

        async def store(file: str) -> str:
            return await self._context.blobs.put(await asyncio.to_thread(Path(file).read_bytes))

        pictures = [
            replace(picture, file=await store(picture.file), slices=tuple([await store(f) for f in picture.slices]))
            for picture in report.pictures
        ]
        recordings = [replace(recording, file=await store(recording.file)) for recording in report.recordings]
        html = report.html and await store(report.html)
        return replace(report, pictures=tuple(pictures), recordings=tuple(recordings), html=html)


def _helper_environment(request: GateRequest) -> Mapping[str, str]:
    return {**os.environ, **read_by_gateway(request.env)} if request.refusals else os.environ


def _is_a_folder(export: Path, prefix: str) -> bool:
    return (export / prefix).is_dir() and (export / prefix).resolve() == export.resolve() / prefix
