"""Runs several commands in turn through one shell, which spares each the start of a sandbox."""

import asyncio
import os
import re
import secrets
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from hub.sandbox.child import GRACE, Child
from hub.sandbox.confinement import Confinement
from hub.sandbox.launcher import Completed, Launcher, read_tail, write_to_file

_NEEDS_ESCAPE = re.compile(rb"[^\w ./]")
_CODE_DIGITS = 3


class ShellDiedError(Exception):
    """The shell ended before it gave a command's result."""

    def __init__(self, stderr: bytes) -> None:
        super().__init__(stderr)
        self.stderr = stderr


class Shell:
    """A shell that starts with its first command. The caller must not run two at once, and must call `close`."""

    def __init__(self, launcher: Launcher, cwd: Path, env: Mapping[str, str], confinement: Confinement | None) -> None:
        self._launcher = launcher
        self._cwd = cwd
        self._env = env
        self._confinement = confinement
        self._child: Child | None = None

    async def run(
        self, command: Sequence[str], *, timeout: float, stdin: bytes, limit: int, into: Path | None
    ) -> Completed:
        """Does what `Launcher.run` does, except that what a command leaves running ends only with the shell."""
        if not self._child:
            self._child = await self._launcher.spawn(
                ("sh", "-s"), cwd=self._cwd, env=self._env, confinement=self._confinement
            )
        child = self._child
        mark = secrets.token_hex(16).encode()
        output = _Output(child.stdout, mark)
        errors = _Output(child.stderr, mark)
        try:
            async with self._launcher.clock.timeout(timeout):
                child.stdin.write(_command_line(command, stdin, mark))
                (stdout, cut), (stderr, _) = await asyncio.gather(
                    write_to_file(output, into) if into else read_tail(output, limit), read_tail(errors, limit)
                )
        except BaseException:
            await self._end(child)
            raise
        code = stderr[-_CODE_DIGITS:]
        if not (output.is_complete and errors.is_complete and code.isdigit()):
            await self._end(child)
            raise ShellDiedError(stderr)
        return Completed(int(code), stdout, stderr[:-_CODE_DIGITS], cut)

    async def close(self) -> None:
        if child := self._child:
            self._child = None
            # The shell exits at the end of its input, which is quicker than a signal to each process.
            child.stdin.close()
            try:
                with suppress(TimeoutError):
                    await asyncio.wait_for(child.wait(), GRACE)
            finally:
                await child.end()

    async def _end(self, child: Child) -> None:
        self._child = None
        await child.end()
        await child.wait()


class _Output:
    """Reads what one command writes to a stream, up to the mark that the shell writes after it."""

    def __init__(self, stream: asyncio.StreamReader, mark: bytes) -> None:
        self._stream = stream
        self._mark = mark
        self._pending = b""
        self.is_complete = False

    async def read(self, size: int, /) -> bytes:
        while not self.is_complete and (chunk := await self._stream.read(size)):
            data, found, _ = (self._pending + chunk).partition(self._mark)
            self.is_complete = bool(found)
            # The last bytes may be the beginning of the mark.
            end = len(data) if found else max(0, len(data) - len(self._mark))
            self._pending = data[end:]
            if end:
                return data[:end]
        rest = self._pending
        self._pending = b""
        return rest


def _command_line(command: Sequence[str], stdin: bytes, mark: bytes) -> bytes:
    """Returns shell code that runs the command, adds its exit code to stderr, and ends both streams with the mark."""
    line = os.fsencode(shlex.join(command))
    if stdin:
        escaped = _NEEDS_ESCAPE.sub(lambda byte: b"\\%03o" % ord(byte[0]), stdin)
        line = b"printf '%s' 2>/dev/null | %s" % (escaped, line)
    else:
        line += b" </dev/null"
    return b"%s; printf %%0%dd%s $? >&2; printf %s\n" % (line, _CODE_DIGITS, mark, mark)
