"""`nightdesk doctor`: every check in turn. One that breaks is a failure, and the others still run."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from hub.core.clock import Clock
from hub.core.errors import NightdeskError
from hub.core.redaction import Redactor
from hub.ops.doctor import machine, programs, workers
from hub.ops.doctor.channels import check_channel
from hub.ops.doctor.findings import DoctorFinding, FindingStatus
from hub.sandbox.launcher import Launcher
from hub.settings.home import Home
from hub.settings.loading import LOCAL_CHANNELS, load_settings
from hub.settings.schema import Settings
from hub.settings.secrets import configured_secrets
from hub.settings.variables import Variables

_Check = tuple[str, AsyncIterator[DoctorFinding] | Iterator[DoctorFinding]]


@dataclass(frozen=True, slots=True)
class RunningHub:
    url: str
    port: int | None
    connections: Mapping[str, str]


async def examine(
    home: Home, hub: RunningHub | None, prompt: bool, clock: Clock, progress: Callable[[str], None]
) -> AsyncIterator[DoctorFinding]:
    settings = None
    redactor = Redactor()
    try:
        variables = Variables(home)
        settings = load_settings(home, variables)
        redactor.add(configured_secrets(settings, variables))
        unwritten = f"There is no {home.config}, so the defaults apply. `nightdesk init` writes one."
        yield DoctorFinding("settings", FindingStatus.OK, str(home.config) if home.config.exists() else unwritten)
    except (NightdeskError, OSError) as error:
        yield DoctorFinding("settings", FindingStatus.FAILED, _explain(error))
    if not (settings and settings.worker):
        yield DoctorFinding(
            "hub", FindingStatus.OK, f"It is running at {hub.url}." if hub else "None is running on this home."
        )
    with tempfile.TemporaryDirectory(prefix="nightdesk-doctor-", ignore_cleanup_errors=True) as folder:
        for name, check in _checks(home, Home(Path(folder)), settings, hub, prompt, clock):
            progress(f"Checking the {name}")
            try:
                found = (
                    await asyncio.to_thread(list, check) if isinstance(check, Iterator) else [x async for x in check]
                )
            except Exception as error:
                found = [DoctorFinding(name, FindingStatus.FAILED, _explain(error))]
            for finding in found:
                yield replace(finding, detail=redactor.mask(finding.detail))


def _checks(
    home: Home, scratch: Home, settings: Settings | None, hub: RunningHub | None, prompt: bool, clock: Clock
) -> Iterator[_Check]:
    def here(name: str, check: AsyncIterator[DoctorFinding]) -> _Check:
        return name, workers.if_needed_here(name, check) if settings and settings.workers else check

    launcher = Launcher(scratch, clock)
    yield "privacy", machine.check_privacy(home)
    if not (settings and settings.worker):
        yield "database", machine.check_database(home)
    yield "clock", machine.check_clock(home)
    yield "disk", machine.check_disk(home)
    yield "checkouts", machine.check_kept_checkouts(home)
    yield "sandbox", programs.check_sandbox(launcher, settings)
    yield "open services", machine.check_open_services(hub.port if hub else None)
    yield here("browser", programs.check_browser(launcher, scratch, settings, clock))
    if not settings:
        yield "rest", iter([DoctorFinding("agents and channels", FindingStatus.SKIPPED, "Fix the settings first.")])
        return
    if settings.worker:
        yield "worker", workers.check_hub(settings.worker, home, clock)
    else:
        if not hub:
            yield "port", machine.check_port(settings)
        yield "workspaces", machine.check_workspaces(settings)
        yield "embeddings", machine.check_embeddings(home, settings)
    yield here("agents", programs.check_agents(home, scratch, settings, prompt, clock))
    if settings.workers:
        yield "workers", workers.check_workers(settings.workers, settings, home, clock)
    for name, channel in settings.channels.items():
        if name not in LOCAL_CHANNELS:
            yield f"channel {name}", check_channel(name, channel, hub.connections if hub else None, clock)


def _explain(error: Exception) -> str:
    if isinstance(error, NightdeskError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error}. Check that path's permissions, and the disk."
    return f"The check broke ({type(error).__name__}: {error}). Run it again, and report it if it lasts."
