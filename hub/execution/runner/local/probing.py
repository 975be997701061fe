"""Takes a monitor's readings, with no more reach than an agent has."""

import asyncio
import json
from pathlib import Path

import aiohttp

from hub.core.clock import Clock
from hub.core.toolcalls import ToolCall
from hub.execution.acp.permissions import assess
from hub.execution.acp.scratch import temporary_space
from hub.execution.acp.workplace import Workplace
from hub.execution.runner.local.workspace import Machine
from hub.execution.runner.probes import LARGEST_READING, LONGEST_PROBE, Assessment, HttpProbe, Probe, ProbeResult
from hub.execution.shell_analysis.scratch import Scratch
from hub.sandbox.environment import scrubbed_environment

_TIMED_OUT = ProbeResult(None, f"It took more than {LONGEST_PROBE} seconds.")


class Prober:
    def __init__(self, machine: Machine, clock: Clock) -> None:
        self._machine = machine
        self._clock = clock

    async def assess(self, probe: Probe, folder: Path) -> Assessment:
        if isinstance(probe, HttpProbe):
            call = ToolCall("probe", "Watch this address", "fetch", arguments=json.dumps({"url": probe.url}))
        else:
            call = ToolCall("probe", "Watch this command", "execute", command=probe.command)
        sandboxed = await self._machine.sandboxed()
        scratch = await asyncio.to_thread(temporary_space) if sandboxed else Scratch()
        effects = await asyncio.to_thread(assess, call, folder, self._machine.home.root, scratch)
        return Assessment(call, effects, sandboxed)

    async def fetch(self, url: str) -> ProbeResult:
        """A redirect is not followed: the policy has seen this address and no other."""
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

    async def run(self, command: str, place: Workplace) -> ProbeResult:
        home = place.cache / "home"
        await asyncio.to_thread(home.mkdir, parents=True, exist_ok=True)
        env = await asyncio.to_thread(scrubbed_environment, home, place.cache)
        try:
            done = await self._machine.launcher.run(
                ("bash", "-c", command),
                cwd=place.folder,
                env={**env, **place.env},
                confinement=place.confinement if await self._machine.sandboxed() else None,
                timeout=LONGEST_PROBE,
                limit=LARGEST_READING,
            )
        except TimeoutError:
            return _TIMED_OUT
        return ProbeResult(done.code, (done.stdout or done.stderr).decode("utf-8-sig", "replace"))
