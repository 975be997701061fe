"""Runs a monitor's probes, with no more access than an agent has."""

import asyncio
import json
from pathlib import Path

import aiohttp

from hub.core.clock import Clock
from hub.core.toolcalls import ToolCall
from hub.execution.acp.assessment import assess
from hub.execution.acp.scratch import temporary_space
from hub.execution.acp.working_directory import WorkingDirectory
from hub.execution.runner.local.workspace import RunnerContext
from hub.execution.runner.probes import LARGEST_READING, LONGEST_PROBE, Assessment, HttpProbe, Probe, ProbeResult
from hub.execution.shell_analysis.scratch import ScratchSpace
from hub.sandbox.environment import scrubbed_environment

_TIMED_OUT = ProbeResult(None, f"It took more than {LONGEST_PROBE} seconds.")


class ProbeRunner:
    """Assesses and runs the probes of monitors: HTTP requests and shell commands."""

    def __init__(self, context: RunnerContext, clock: Clock) -> None:
        self._context = context
        self._clock = clock

    async def assess(self, probe: Probe, folder: Path) -> Assessment:
        if isinstance(probe, HttpProbe):
            call = ToolCall("probe", "Watch this address", "fetch", arguments=json.dumps({"url": probe.url}))
        else:
            call = ToolCall("probe", "Watch this command", "execute", command=probe.command)
        sandboxed = await self._context.sandboxed()
        scratch = await asyncio.to_thread(temporary_space) if sandboxed else ScratchSpace()
        effects = await asyncio.to_thread(assess, call, folder, self._context.home.root, scratch)
        return Assessment(call, effects, sandboxed)

    async def fetch(self, url: str) -> ProbeResult:
        """Gets the URL. It follows no redirect, because the policy has approved only this address."""
        body = bytearray()
        try:
            async with self._clock.timeout(LONGEST_PROBE), aiohttp.request("GET", url, allow_redirects=False) as answer:
                while chunk := await answer.content.read(LARGEST_READING - len(body)):
                    body += chunk
        except TimeoutError:
            return _TIMED_OUT
        except (aiohttp.ClientError, OSError, ValueError) as error:
            return ProbeResult(None, str(error) or type(error).__name__)
        return ProbeResult(answer.status, body.decode("utf-8-sig", "replace"))

    async def run(self, command: str, workdir: WorkingDirectory) -> ProbeResult:
        """Runs the command in the working folder, confined as an agent would be."""
        home = workdir.cache / "home"
        await asyncio.to_thread(home.mkdir, parents=True, exist_ok=True)
        env = await asyncio.to_thread(scrubbed_environment, home, workdir.cache)
        try:
            done = await self._context.launcher.run(
                ("bash", "-c", command),
                cwd=workdir.folder,
                env={**env, **workdir.env},
                confinement=workdir.confinement if await self._context.sandboxed() else None,
                timeout=LONGEST_PROBE,
                limit=LARGEST_READING,
            )
        except TimeoutError:
            return _TIMED_OUT
        return ProbeResult(done.code, (done.stdout or done.stderr).decode("utf-8-sig", "replace"))
