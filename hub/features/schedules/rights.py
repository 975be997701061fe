"""What a turn may schedule. Tool calls to the hub pass the policy unasked, so this is their only check."""

import hashlib
from dataclasses import replace
from datetime import timedelta

from pydantic import BaseModel

from hub.core.errors import InputError
from hub.core.toolcalls import ToolCall
from hub.core.turns import Origin, Role, Trust
from hub.engine.engine import Engine
from hub.engine.turns.run import TurnRun
from hub.features.schedules.models import Job
from hub.features.schedules.scheduling.jobs import LIVE, Maker, chat_of
from hub.store.models import Turn
from hub.store.models.policy import ApprovalState

MOST_IN_A_CHAT = 100
"""Live jobs, past which an agent adds none."""
MOST_DERIVED = 20
"""Jobs in a day, in one chat, from turns that no person asked for."""


class SchedulingRights:
    def __init__(self, engine: Engine) -> None:
        self._approvals = engine.approvals
        self._people = engine.people
        self._clock = engine.clock

    async def maker(self, run: TurnRun, tool: str, request: BaseModel) -> Maker:
        """The same call in the same turn has the same key, so a turn that is sent again makes nothing twice."""
        turn = run.turn
        arguments = request.model_dump_json(exclude_defaults=True, indent=1)
        key = f"tool:{turn.id}:{hashlib.sha256(f'{tool}{arguments}'.encode()).hexdigest()[:24]}"
        # A webhook's sender is on no allow-list: such a job stands on the operator's settings and the approval.
        asker = replace(turn.asker, key=key, user="" if turn.origin is Origin.WEBHOOK else turn.user)
        if turn.trust is Trust.UNTRUSTED:
            call = ToolCall(key, f"Change the schedule with {tool}", arguments=arguments)
            state = await self._approvals.ask(run, call, "this turn holds text from outside", ())
            if state not in (ApprovalState.ALLOWED, ApprovalState.ALWAYS_ALLOWED):
                raise InputError("No person approved this, so the schedule is unchanged. Do not try another way.")
            asker = replace(asker, role=Role.APPROVER)
        elif turn.origin is Origin.CHAT:
            asker = replace(asker, role=self._people.role_of(turn.address.channel, turn.user) or Role.ASKER)
        return Maker(asker, run.workspace, turn.mode, turn.max_usd, derived=turn.origin is not Origin.CHAT)

    async def check_room(self, run: TurnRun) -> None:
        here = Job.filter(chat=chat_of(run.turn.address))
        if await here.filter(status__in=LIVE).count() >= MOST_IN_A_CHAT:
            raise InputError(f"This chat has {MOST_IN_A_CHAT} jobs, and an agent adds no more. Remove some.")
        if run.turn.origin is Origin.CHAT:
            return
        if await _stems_from_derived_job(run.turn):
            raise InputError("This turn was itself scheduled with no person present, so it may schedule nothing more.")
        yesterday = self._clock.now() - timedelta(days=1)
        if await here.filter(derived=True, created_at__gt=yesterday).count() >= MOST_DERIVED:
            raise InputError(f"Turns that no person asked for have made {MOST_DERIVED} jobs here in a day. Ask one.")


async def _stems_from_derived_job(turn: Turn) -> bool:
    while turn.parent and (parent := await Turn.get_or_none(id=turn.parent)):
        turn = parent
    return turn.origin is Origin.SCHEDULE and await Job.exists(id=turn.data.get("job", ""), derived=True)
