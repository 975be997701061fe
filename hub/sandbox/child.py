"""A running process, together with all that it starts."""

import asyncio
import signal
from asyncio.subprocess import SubprocessStreamProtocol
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path

import psutil

from hub.core.clock import Clock
from hub.sandbox.family import MARK, Census, Family
from hub.sandbox.watcher import Watcher

GRACE = 2.0
"""Seconds between TERM and KILL."""
LONGEST_LINE = 32 * 2**20
"""Bytes that `readline` on a child's stream accepts."""


class _Pipes(SubprocessStreamProtocol):
    """asyncio's own `wait` also waits for the pipes, which a grandchild may hold open for ever."""

    def __init__(self) -> None:
        super().__init__(LONGEST_LINE, asyncio.get_running_loop())
        self.exited = asyncio.Event()
        self.over = asyncio.Event()
        """The process has exited, or is to be ended."""
        self.closed = asyncio.Event()

    def process_exited(self) -> None:
        super().process_exited()
        if self.stdin:
            self.stdin.close()
        self.exited.set()
        self.over.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()


class Child:
    """When it exits, or `end` is called, its descendants end too."""

    def __init__(
        self, transport: asyncio.SubprocessTransport, pipes: _Pipes, mark: str, watcher: Watcher, clock: Clock
    ) -> None:
        assert pipes.stdin and pipes.stdout and pipes.stderr
        self.pid = transport.get_pid()
        self.stdin: asyncio.StreamWriter = pipes.stdin
        self.stdout: asyncio.StreamReader = pipes.stdout
        self.stderr: asyncio.StreamReader = pipes.stderr
        self._transport = transport
        self._pipes = pipes
        self._mark = mark
        self._watcher = watcher
        self._clock = clock
        self._life: asyncio.Task[int]

    @classmethod
    async def start(
        cls,
        command: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        contained: bool,
        watcher: Watcher,
        clock: Clock,
        on_end: Callable[[], Awaitable[None]] | None = None,
    ) -> "Child":
        """`contained` says that the command is a wrapper whose death kills everything under it."""
        mark = watcher.expect()
        before = Census()
        try:
            transport, pipes = await asyncio.get_running_loop().subprocess_exec(
                _Pipes, *command, cwd=cwd, env={**env, MARK: mark}, start_new_session=True
            )
        except BaseException:
            await watcher.forget(mark)
            raise
        child = cls(transport, pipes, mark, watcher, clock)
        watcher.watch(mark, child.pid)
        child._life = asyncio.create_task(child._live(Family(mark.__eq__, (child.pid,), before), contained, on_end))
        return child

    def family(self) -> set[psutil.Process]:
        """Blocks. It and all that it has started, as far as they are alive."""
        return Family(self._mark.__eq__, (self.pid,)).members()

    async def wait(self) -> int:
        """The exit code, once its descendants are gone too."""
        return await asyncio.shield(self._life)

    async def end(self) -> None:
        """Sends TERM to all of them, and KILL to those that outlast the grace. Cancelling this does not stop that."""
        self._pipes.over.set()
        await self.wait()

    async def _live(self, family: Family, contained: bool, on_end: Callable[[], Awaitable[None]] | None) -> int:
        await self._pipes.over.wait()
        if not (contained and self._pipes.exited.is_set()):
            await self._end_family(family, contained)
        await self._pipes.exited.wait()
        await self._clock.wait(self._pipes.closed, GRACE)
        self._transport.close()
        await self._watcher.forget(self._mark)
        if on_end:
            await on_end()
        return self._transport.get_returncode() or 0

    async def _end_family(self, family: Family, contained: bool) -> None:
        # TERM would make the wrapper kill at once, and the init process under it takes no notice.
        warned = await asyncio.to_thread(family.send, signal.SIGTERM, (self.pid,) if contained else ())
        if warned > contained:
            deadline = self._clock.monotonic() + GRACE
            await self._clock.wait(self._pipes.exited, GRACE)
            # Output that has reached its end is the cheap sign that the descendants have left too.
            await self._clock.wait(self._pipes.closed, max(0, deadline - self._clock.monotonic()))
        if warned or contained:
            await asyncio.to_thread(family.kill)
