"""The gate as a process of its own: an order on standard input, and the report on standard output."""

import asyncio
import signal
import sys
from pathlib import Path

from pydantic import TypeAdapter

from hub.core.clock import Clock
from hub.proof.gate import run_gate
from hub.proof.report import Report
from hub.proof.request import GateRequest
from hub.proof.run import GateRun
from hub.proof.setup_cache import SetupCache
from hub.proof.shell import CommandRunner
from hub.sandbox.confinement import Confinement
from hub.sandbox.environment import scrubbed_environment
from hub.sandbox.launcher import Launcher
from hub.settings.home import Home


def _job(order: GateRequest) -> GateRun:
    clock = Clock()
    launcher = Launcher(Home(order.home), clock)

    def shell_in(export: Path) -> CommandRunner:
        # Each tree has a home and download caches of its own, so that none can leave anything for another.
        home = export.with_suffix(".home")
        home.mkdir()
        env = scrubbed_environment(home, home / ".cache") | order.env
        sandbox = Confinement((export, home)) if order.sandboxed else None
        return CommandRunner(launcher, clock, export / order.prefix, env, sandbox, order.secrets)

    return GateRun(
        order.proof,
        shell_in(order.work),
        order.evidence,
        order.scratch,
        base=shell_in(order.base) if order.base else None,
        tree=order.tree,
        chromium=order.chromium,
        browser=order.browser,
        commands=order.commands,
        accepted=order.accepted,
        notes=order.notes,
        unseen=order.unseen,
        set_up=SetupCache(order.cache, order.env).set_up,
    )


async def _obey(job: GateRun) -> Report:
    running = asyncio.create_task(run_gate(job))
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, running.cancel)
    return await running


if __name__ == "__main__":
    report = asyncio.run(_obey(_job(TypeAdapter(GateRequest).validate_json(sys.stdin.buffer.read()))))
    sys.stdout.buffer.write(TypeAdapter(Report).dump_json(report))
