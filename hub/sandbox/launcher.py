"""The one way in which the hub starts a process."""

import asyncio
import math
import os
import sys
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from hub.core.clock import Clock
from hub.core.errors import NightdeskError
from hub.sandbox import bubblewrap, fixes, places
from hub.sandbox.backends import SandboxBackend, SandboxScratch
from hub.sandbox.child import Child
from hub.sandbox.confinement import Confinement, Overlay
from hub.sandbox.loopback import LoopbackRules
from hub.sandbox.mounted_rm import rm_folder
from hub.sandbox.network.rules import Network, shared_network
from hub.sandbox.overlays import OverlayMounts, trial_overlay
from hub.sandbox.programs import find_program
from hub.sandbox.view import plan_view
from hub.sandbox.watcher import OrphanWatcher
from hub.settings.home import Home

if TYPE_CHECKING:
    from hub.sandbox.network.gateway import Gateway

OUTPUT_LIMIT = 16 * 2**20
_CHUNK = 2**18
_PROBE_TIMEOUT = 30
_PROBE_AGAIN_AFTER = 5
"""Seconds for which a failed probe stands. After that, a fix is noticed with no restart."""

PRIVATE_FOLDERS = () if sys.platform == "darwin" else (*places.TEMPORARY, Path("/dev/shm"))
"""Each confined process gets empty folders in place of these. Under Landlock they are closed instead."""


class Readable(Protocol):
    """A stream of bytes, which gives an empty result at its end."""

    async def read(self, size: int, /) -> bytes: ...


@dataclass(frozen=True)
class Completed:
    """Holds the exit code and the output of a process that has ended."""

    code: int
    stdout: bytes
    stderr: bytes
    cut: bool = False
    """Whether stdout was longer than the limit, so that only its end is here."""


class Launcher:
    """Starts processes, in the sandbox or outside it, and sees to it that none outlives the hub."""

    def __init__(self, home: Home, clock: Clock, workspaces: Collection[Path] = ()) -> None:
        self.workspaces = tuple(workspaces)
        """The folders of all workspaces. A sandbox hides those that its confinement does not name."""
        self._home = home
        self.clock = clock
        self._watcher = OrphanWatcher(home)
        self._probing = asyncio.Lock()
        self._backend: SandboxBackend | None = None
        self._problem = ""
        self._next_probe = -math.inf
        self._mounts = OverlayMounts(lambda line: self.spawn(line, cwd=Path("/"), env={}, confinement=None))
        self._has_overlays: bool | None = None

    async def unavailable(self) -> str | None:
        """Returns None if a sandbox works here, and otherwise the reason, with what to do."""
        try:
            await self.backend()
        except NightdeskError as error:
            return str(error)
        return None

    async def backend(self) -> SandboxBackend:
        """Returns the best sandbox that works here. If none does, it raises NightdeskError with what to do."""
        async with self._probing:
            if not self._backend and self.clock.monotonic() >= self._next_probe:
                await self._probe()
                self._next_probe = self.clock.monotonic() + _PROBE_AGAIN_AFTER
        if not self._backend:
            raise NightdeskError(self._problem)
        return self._backend

    @property
    def fallback_reason(self) -> str:
        """Why the sandbox in use is not the best one, with what to do. It is empty if it is."""
        return self._problem if self._backend else ""

    async def has_overlays(self, folder: Path) -> bool:
        """Returns whether a confined process can be given overlays whose layers lie in that folder. It tries once."""
        if self._has_overlays is None:
            self._has_overlays = await self._try_overlay(folder)
        return self._has_overlays

    async def _try_overlay(self, folder: Path) -> bool:
        with suppress(NightdeskError, OSError):
            if await self.backend() is SandboxBackend.BUBBLEWRAP:
                async with trial_overlay(folder) as overlay:
                    confinement = Confinement((overlay.target.parent,), network=Network(), overlays=(overlay,))
                    command = ("mkdir", str(overlay.target / "made"))
                    await self.run(command, cwd=Path("/"), env={"PATH": os.defpath}, confinement=confinement)
                    return await asyncio.to_thread((overlay.upper / "made").is_dir)
        return False

    async def sweep(self) -> None:
        """Kills the processes that an earlier hub on this home left behind."""
        await self._watcher.sweep()

    async def spawn(
        self,
        command: Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str],
        confinement: Confinement | None,
        on_end: Callable[[], Awaitable[None]] | None = None,
        network: Network | None = None,
    ) -> Child:
        """Starts a process, in the sandbox unless `confinement` is None.

        It raises FileNotFoundError if the program is not on the PATH in `env`. `on_end` runs once the process and its
        descendants are gone, before the child counts as ended. `network` is for a trusted process with no confinement,
        whose confined children can then share that network.
        """
        if confinement:
            network = confinement.network
        starting = asyncio.create_task(self._start(command, cwd, env, confinement, network, on_end))
        try:
            return await asyncio.shield(starting)
        except asyncio.CancelledError:
            with suppress(OSError, NightdeskError):
                child = await starting
                await child.end()
            raise

    async def run(
        self,
        command: Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str],
        confinement: Confinement | None,
        timeout: float | None = None,
        stdin: bytes = b"",
        limit: int = OUTPUT_LIMIT,
        into: Path | None = None,
        network: Network | None = None,
    ) -> Completed:
        """Runs a process to its end, and keeps the last `limit` bytes of each stream.

        With `into`, all of stdout is written to that file instead. It raises TimeoutError when the time is up. Then,
        and when it is cancelled, it first ends the processes.
        """
        began = self.clock.monotonic()
        child = await self.spawn(command, cwd=cwd, env=env, confinement=confinement, network=network)
        if timeout is not None:
            timeout -= self.clock.monotonic() - began
        try:
            async with self.clock.timeout(timeout):
                child.stdin.write(stdin)
                child.stdin.close()
                (stdout, cut), (stderr, _), code = await asyncio.gather(
                    write_to_file(child.stdout, into) if into else read_tail(child.stdout, limit),
                    read_tail(child.stderr, limit),
                    child.wait(),
                )
        finally:
            await child.end()
        return Completed(code, stdout, stderr + child.limit_notice.encode(), cut)

    async def _start(
        self,
        command: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        confinement: Confinement | None,
        network: Network | None,
        on_end: Callable[[], Awaitable[None]] | None,
    ) -> Child:
        if not (confinement or network):
            line = await asyncio.to_thread(_with_program, command, cwd, env)
            return await Child.start(line, cwd, env, False, self._watcher, self.clock, on_end)
        backend = await self.backend()
        has_namespaces = backend is SandboxBackend.BUBBLEWRAP
        is_open = network is not None and network.rules.is_open
        limits = confinement.limits if confinement else None
        async with AsyncExitStack() as resources:
            gateway = None
            if network and (network.endpoints or not is_open):
                gateway = await asyncio.to_thread(self._gateway, network, env, has_namespaces)
                resources.push_async_callback(gateway.close)
                env = gateway.environment
            loopback = None
            if not has_namespaces:
                scratch = await asyncio.to_thread(SandboxScratch)
                resources.push_async_callback(asyncio.to_thread, scratch.remove)
                ports = gateway.ports if gateway else ()
                redirects = gateway.redirects if gateway else {}
                if is_open:
                    loopback = LoopbackRules.inherited()
                else:
                    loopback = await asyncio.to_thread(scratch.loopback, ports, redirects)
                if confinement:
                    confinement = replace(confinement, writable=(*confinement.writable, scratch.temporary))
                    env = scratch.environment(env)
                elif loopback:
                    env = {**env, **loopback.variables}
            entry = []
            if confinement and confinement.overlays:
                overlays = await asyncio.to_thread(_prepared, confinement.overlays)
                confinement = replace(confinement, overlays=overlays)
                if overlays:
                    entry = await resources.enter_async_context(self._mounts.entered(overlays))
                    confinement = replace(confinement, readable=(*confinement.readable, rm_folder(overlays)))
                    env = {**env, "PATH": f"{rm_folder(overlays)}{os.pathsep}{env.get('PATH', os.defpath)}"}
            line = await asyncio.to_thread(self._command_line, backend, command, cwd, env, confinement, loopback)
            descriptor = None
            if gateway and gateway.namespace:
                line = [bubblewrap.program(), *gateway.namespace.arguments, *line]
                descriptor = gateway.namespace.descriptor
            line = [*entry, *line]
            if limits:
                line = [*await asyncio.to_thread(limits.scope_wrapper), *line]

            async def end() -> None:
                await kept.aclose()
                if on_end:
                    await on_end()

            contained = confinement is not None and has_namespaces
            child = await Child.start(line, cwd, env, contained, self._watcher, self.clock, end, descriptor, limits)
            kept = resources.pop_all()
        if gateway:
            gateway.start()
        return child

    def _gateway(self, network: Network, env: Mapping[str, str], has_namespace: bool) -> "Gateway":
        # Imported here, in a thread, so that an idle hub loads none of it.
        from hub.sandbox.network.gateway import Gateway

        return Gateway(network, env, self._home, self.clock, has_namespace)

    def _command_line(
        self,
        backend: SandboxBackend,
        command: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        confinement: Confinement | None,
        loopback: LoopbackRules | None = None,
    ) -> list[str]:
        line = _with_program(command, cwd, env)
        if confinement is None:
            return line
        view = plan_view(line, cwd, env, confinement, self._home, self.workspaces)
        return [*backend.wrapper(view, cwd, confinement, loopback, self._home), *line]

    async def _probe(self) -> None:
        """Finds the first sandbox that works, and notes what is wrong with those before it."""
        problems = []
        for backend in SandboxBackend.candidates():
            if not (problem := await self._try_out(backend)):
                self._backend = backend
                break
            problems.append(problem)
        self._problem = " ".join(problems)

    async def _try_out(self, backend: SandboxBackend) -> str:
        """Returns what is wrong with the sandbox, or an empty text."""
        env = {"PATH": os.environ.get("PATH", "") + os.pathsep + os.defpath}
        confinement = Confinement(network=shared_network())
        try:
            line = await asyncio.to_thread(self._command_line, backend, ["true"], Path("/"), env, confinement)
            # A closed network runs one bubblewrap inside another, which some systems forbid.
            outer = [line[0], *bubblewrap.NETWORK_ONLY, "--"] if backend is SandboxBackend.BUBBLEWRAP else []
            if not (error_text := await self._error_of([*outer, *line], env)):
                return ""
            if outer and not await self._error_of([*outer, "true"], env) and not await self._error_of(line, env):
                return fixes.explain_nesting(error_text)
        except NightdeskError as error:
            return str(error)
        except OSError as error:
            error_text = str(error) or "it did not answer"
        return backend.explain(error_text)

    async def _error_of(self, line: Sequence[str], env: Mapping[str, str]) -> str:
        """Runs a trial command line, and returns why it failed, or an empty text."""
        trial = await self.run(line, cwd=Path("/"), env=env, confinement=None, timeout=_PROBE_TIMEOUT)
        if not trial.code:
            return ""
        return trial.stderr.decode(errors="replace").strip().partition("\n")[0] or f"exit code {trial.code}"


def _prepared(overlays: tuple[Overlay, ...]) -> tuple[Overlay, ...]:
    return tuple(overlay for overlay in overlays if overlay.merged.is_dir() and overlay.lower.is_dir())


def _with_program(command: Sequence[str], cwd: Path, env: Mapping[str, str]) -> list[str]:
    """Returns the command with the whole path of its program."""
    return [str(find_program(command[0], cwd, env)), *command[1:]]


async def read_tail(stream: Readable, limit: int) -> tuple[bytes, bool]:
    """Reads the stream, and returns its last `limit` bytes and whether there were more."""
    kept = bytearray()
    total = 0
    while chunk := await stream.read(_CHUNK):
        total += len(chunk)
        kept += chunk
        del kept[:-limit]
    return bytes(kept), total > limit


async def write_to_file(stream: Readable, file: Path) -> tuple[bytes, bool]:
    with await asyncio.to_thread(file.open, "wb") as target:
        while chunk := await stream.read(_CHUNK):
            await asyncio.to_thread(target.write, chunk)
    return b"", False
