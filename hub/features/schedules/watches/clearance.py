"""Puts a probe to the policy. That takes a turn, in which a person can be asked, but no agent."""

import hashlib

from hub.engine.engine import Engine
from hub.engine.turns.checkouts import as_checkout
from hub.engine.turns.outcome import COMPLETED, Outcome, failed
from hub.engine.turns.run import TurnRun
from hub.execution.runner.probes import Assessment, CommandProbe, HttpProbe, Probe
from hub.execution.runner.turns import PermissionAnswer, PermissionAsked
from hub.features.schedules.models import Job
from hub.features.schedules.scheduling.deadlines import Deadlines
from hub.store.models import CheckoutRow, Turn

CLEARANCE = "clearance"
"""The kind of such a turn. One that completes leaves `cleared` in its data."""
DENIED = "denied"


class Clearances:
    def __init__(self, engine: Engine, deadlines: Deadlines) -> None:
        self._engine = engine
        self._deadlines = deadlines
        engine.turn_extensions.handlers[CLEARANCE] = self._perform

    async def probe_of(self, job: Job) -> Probe | None:
        """None for the workspace's own checks, which need no leave."""
        watch = job.spec["watch"]
        if not watch["command"]:
            return HttpProbe(watch["url"]) if watch["url"] else None
        checkout = await CheckoutRow.get(id=job.spec["checkout"])
        await self._engine.checkouts.prepare(checkout)
        return CommandProbe(as_checkout(checkout), watch["command"])

    async def is_cleared(self, job: Job, probe: Probe) -> bool:
        """Leave lapses when the rules change, or what the probe would touch."""
        return job.state.get("cleared") == self._terms(job, await self._engine.runner.assess_probe(probe))

    def _terms(self, job: Job, assessment: Assessment) -> str:
        workspace = self._engine.settings.workspaces[job.workspace]
        terms = (assessment, self._engine.settings.policy, workspace.mode, workspace.allow, workspace.deny)
        return hashlib.sha256(repr(terms).encode()).hexdigest()

    async def _perform(self, run: TurnRun) -> Outcome:
        job = await Job.get(id=run.turn.data["job"])
        probe = await self.probe_of(job)
        assert probe
        assessment = await self._engine.runner.assess_probe(probe)
        self._deadlines.awake(run)
        run.sandboxed = assessment.sandboxed
        asked = PermissionAsked(0, job.id, assessment.call, assessment.effects)
        if await self._engine.permissions.permit(run, asked) is PermissionAnswer.DENY:
            return failed(DENIED, "")

        async def write() -> None:
            await Turn.filter(id=run.turn.id).update(data=run.turn.data | {"cleared": self._terms(job, assessment)})

        run.on_commit.append(write)
        return COMPLETED
