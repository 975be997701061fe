"""The hub's record of what agents have running in the background. It outlasts a restart, which that work does not."""

from collections.abc import Sequence
from datetime import datetime

from hub.store.models import Step, Turn
from hub.store.models.sessions import StepKind
from hub.store.transactions import atomic

_RUNNING = "background"
_OVER = "over"


@atomic
async def record(turn: Turn, tasks: Sequence[str], now: datetime) -> None:
    """Makes these the session's running tasks. Each is a note in the transcript."""
    known = await Step.filter(turn__session_id=turn.session_id, kind=StepKind.NOTE, status=_RUNNING)
    await Step.filter(id__in=[step.id for step in known if step.text not in tasks]).update(status=_OVER)
    for task in tasks:
        if task not in (step.text for step in known):
            await Step.create(turn_id=turn.id, kind=StepKind.NOTE, text=task, status=_RUNNING, at=now)


async def is_running(session_id: str) -> bool:
    return await Step.exists(turn__session_id=session_id, kind=StepKind.NOTE, status=_RUNNING)


async def on_this_machine() -> dict[str, list[Step]]:
    """Returns the running tasks by session. Agents on workers are left out, as they outlive the hub's process."""
    steps = Step.filter(kind=StepKind.NOTE, status=_RUNNING, turn__session__checkout__worker__isnull=True)
    found: dict[str, list[Step]] = {}
    for step in await steps.select_related("turn").order_by("id"):
        found.setdefault(step.turn.session_id, []).append(step)
    return found
