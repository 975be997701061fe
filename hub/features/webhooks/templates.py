"""Has templates checked and filled in by a process of their own, which starts when the first one needs it."""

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
    def __init__(self, problem: str) -> None:
        super().__init__(f"The template fails ({problem.rstrip('.')}). Fix it.")


@dataclass(frozen=True, slots=True)
class Filled:
    text: str
    values: tuple[str, ...] = ()
    """The pieces of the text that were filled in."""


class Templates:
    def __init__(self) -> None:
        self._process: Process | None = None
        self._one_at_a_time = asyncio.Lock()

    async def check(self, source: str) -> None:
        await self.fill(source, None)

    async def fill(self, source: str, variables: dict[str, Any] | None) -> Filled:
        if "{" not in source:
            return Filled(source.strip())
        async with self._one_at_a_time:
            try:
                answer = await self._ask(json.dumps({"source": source, "variables": variables}))
            except BaseException:
                # Its late answer would be taken for the next one's.
                await self.close()
                raise
        if "problem" in answer:
            raise TemplateError(answer["problem"])
        return Filled(answer["text"], tuple(answer["values"]))

    async def close(self) -> None:
        process = self._process
        self._process = None
        if process:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()

    async def _ask(self, request: str) -> Any:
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
