"""A session's stored history, for people and for an agent that has not seen it."""

from collections.abc import AsyncIterator
from datetime import datetime
from typing import Any

from tortoise.queryset import QuerySet

from hub.core.redaction import Redactor
from hub.core.turns import UNFINISHED
from hub.store.models import Step, Turn
from hub.store.models.sessions import StepKind

HAND_OVER_LENGTH = 16_000
_ENTRY_LENGTH = 2_000
_PAGE = 100


async def export(session_id: str, redactor: Redactor) -> AsyncIterator[dict[str, Any]]:
    """Yields one entry for each prompt, step and answer, oldest first."""
    after = 0
    while turns := await Turn.filter(session_id=session_id, id__gt=after).order_by("id").limit(_PAGE):
        steps = await Step.filter(turn_id__in=[turn.id for turn in turns]).order_by("id")
        for turn in turns:
            yield _entry(turn, "user", turn.created_at, redactor.mask(turn.prompt), name=turn.name, origin=turn.origin)
            for step in steps:
                if step.turn_id == turn.id:
                    yield _entry(turn, step.kind, step.at, step.text, status=step.status)
            if turn.finished_at:
                result = ("status", "reason", "detail", "agent", "input_tokens", "output_tokens", "cost_usd")
                yield _entry(
                    turn, "agent", turn.finished_at, turn.answer, **{key: getattr(turn, key) for key in result}
                )
        after = turns[-1].id


def _entry(turn: Turn, role: str, at: datetime, text: str, **more: object) -> dict[str, Any]:
    return {"turn": turn.id, "role": role, "at": at.isoformat(), "text": text, **more}


async def hand_over(session_id: str) -> str:
    """Returns the session's first exchange and as many of its last as fit, for an agent that has seen none."""
    if not await _ended(session_id).exists():
        return ""
    latest = await _ended(session_id).order_by("-id").limit(_PAGE)
    exchanges: list[str] = []
    for turn in latest:
        if sum(map(len, exchanges)) > HAND_OVER_LENGTH - 4 * _ENTRY_LENGTH:
            break
        exchanges.insert(0, _exchange(turn))
    oldest_included = latest[len(exchanges) - 1]
    if first := await _ended(session_id).filter(id__lt=oldest_included.id).order_by("id").first():
        exchanges = [_exchange(first), "(…)", *exchanges]
    return "\n\n".join(exchanges)


def _ended(session_id: str) -> QuerySet[Turn]:
    return Turn.filter(session_id=session_id, status__not_in=UNFINISHED, attempt__gt=0)


async def tools_called(turn_id: int) -> list[str]:
    """Returns a line for each of the turn's last tool calls, oldest first."""
    steps = await Step.filter(turn_id=turn_id, kind=StepKind.TOOL).order_by("-id").limit(20)
    return [f"- {_clipped(step.text, 300)} ({step.status})" for step in reversed(steps)]


def _exchange(turn: Turn) -> str:
    ending = f" (This turn {turn.status}: {turn.reason}.)" if turn.reason else ""
    return f"{turn.name or 'Request'}: {_clipped(turn.prompt)}\nYou: {_clipped(turn.answer)}{ending}"


def _clipped(text: str, length: int = _ENTRY_LENGTH) -> str:
    """Cuts the middle out of a text that is too long."""
    return text if len(text) <= length else f"{text[: length // 2]} … {text[-length // 2 :]}"
