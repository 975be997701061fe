"""Checks Temporal and the workers that it lists, and on a worker its connection to the hub."""

from collections.abc import AsyncIterator
from dataclasses import replace

from hub.core.clock import Clock
from hub.core.errors import NightdeskError
from hub.core.markup import counted
from hub.ops.doctor.findings import DoctorFinding, FindingStatus
from hub.settings.home import Home
from hub.settings.schema import Settings
from hub.settings.workers import WorkerSettings, WorkersSettings
from hub.workers.extra import require_temporal


async def check_workers(
    own: WorkersSettings, settings: Settings, home: Home, clock: Clock
) -> AsyncIterator[DoctorFinding]:
    """Runs on a hub. Reports each worker, and the agents that no worker has."""
    require_temporal()
    from hub.workers.temporal import Temporal

    temporal = Temporal(own, home, clock)
    offered = set()
    names = await temporal.worker_names(own.group)
    yield DoctorFinding("temporal", FindingStatus.OK, f"It answers at {own.temporal}.")
    for name in sorted(names):
        if lease := await temporal.find_lease(own.group, name):
            agents = [agent.name for agent in lease.worker.agents if not agent.problem]
            offered.update(agents)
            problems = [text for agent in lease.worker.agents if (text := agent.problem or agent.warning)]
            summary = f"It takes {counted(lease.worker.capacity, 'turn')} at once, for {', '.join(agents)}."
            yield DoctorFinding(
                f"worker {name}",
                FindingStatus.WARNING if problems else FindingStatus.OK,
                " ".join([summary, *problems]),
            )
    if lacking := [name for name in settings.agents if name not in offered]:
        advice = "Start `nightdesk worker` on a machine that has it."
        yield DoctorFinding(
            "workers", FindingStatus.WARNING, f"No worker has {', '.join(lacking)}, so its turns wait. {advice}"
        )


async def check_hub(own: WorkerSettings, home: Home, clock: Clock) -> AsyncIterator[DoctorFinding]:
    """Runs on a worker. Checks that the hub admits it and that Temporal answers."""
    require_temporal()
    from hub.workers.temporal import Temporal
    from hub.workers.worker_side.hub_client import fetch_terms, hub_client

    async with hub_client(own.hub, own.token.get_secret_value()) as hub, clock.timeout(30):
        terms = await fetch_terms(hub)
    await Temporal(own, home, clock).worker_names(terms.group)
    yield DoctorFinding(
        "worker", FindingStatus.OK, f"The hub at {own.hub} admits it, and Temporal answers at {own.temporal}."
    )


async def failures_as_warnings(name: str, check: AsyncIterator[DoctorFinding]) -> AsyncIterator[DoctorFinding]:
    """Softens a check's failures, because a hub with workers runs agents and browsers only for plain folders."""
    try:
        found = [finding async for finding in check]
    except NightdeskError as error:
        found = [DoctorFinding(name, FindingStatus.FAILED, str(error))]
    for finding in found:
        if finding.status is FindingStatus.FAILED:
            detail = f"{finding.detail} With workers, only plain folders need it on this machine."
            yield replace(finding, status=FindingStatus.WARNING, detail=detail)
        else:
            yield finding
