"""Checks and fills in templates in a separate process, which starts when the first template needs it."""

import asyncio
import json
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hub.core.errors import InputError

_LONGEST_ANSWER = 2**26


class TemplateError(InputError):
    """A template is invalid, or failed on a payload."""

    def __init__(self, problem: str) -> None:
        super().__init__(f"The template fails ({problem.rstrip('.')}). Fix it.")


@dataclass(frozen=True, slots=True)
class FilledTemplate:
    """The text that a template gave for one payload."""

    text: str
    values: tuple[str, ...] = ()
    """The pieces of the text that were filled in."""


class TemplateRenderer:
    """Sends templates to the process in filler.py, one at a time, and restarts it if it has ended."""

    def __init__(self) -> None:
        self._process: Process | None = None
        self._one_at_a_time = asyncio.Lock()

    async def start(self) -> None:
        """Does nothing, as the process starts on first use."""

    async def check(self, source: str) -> None:
        await self.fill(source, None)

    async def fill(self, source: str, variables: dict[str, Any] | None) -> FilledTemplate:
        if "{" not in source:
            return FilledTemplate(source.strip())
        async with self._one_at_a_time:
            try:
                answer = await self._send(json.dumps({"source": source, "variables": variables}))
            except BaseException:
                # The process's late answer would be mistaken for the answer to the next request.
                await self.close()
                raise
        if "problem" in answer:
            raise TemplateError(answer["problem"])
        return FilledTemplate(answer["text"], tuple(answer["values"]))

    async def close(self) -> None:
        process = self._process
        self._process = None
        if process:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()

    async def _send(self, request: str) -> Any:
        if not self._process or self._process.returncode is not None:
            self._process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", Path(__file__).with_name("filler.py")),
                stdin=PIPE,
                stdout=PIPE,
                stderr=DEVNULL,
                limit=_LONGEST_ANSWER,
                start_new_session=True,
            )
        process = self._process
        assert process.stdin and process.stdout
        process.stdin.write(f"{request}\n".encode())
        if line := await process.stdout.readline():
            return json.loads(line)
        code = await process.wait()
        raise TemplateError("it takes too long" if code == -signal.SIGPROF else f"its process ended with {code}")
