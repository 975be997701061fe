"""Retention's work on the texts that features keep beside a turn's own. Each function takes a batch of rows' ids."""

from typing import Any

from hub.features.campaigns.api import Campaign, Phase
from hub.features.ledger.api import LedgerEntry
from hub.features.schedules.api import Job, JobKind
from hub.features.verdicts.api import Judgement
from hub.store.models import Turn

REMOVED = "(Removed: older than retention.transcripts.)"
_IDS = ("job", "campaign")
"""The keys of a turn's data that link it to other rows."""
_OF_A_VERDICT = ("url", "routes")
"""These say what a verdict looked at, so they last as long as it does."""


async def blank_turn_data(ids: list[int]) -> int:
    """Only ids, numbers and flags stay, so a text under a new key goes with no change here."""
    judged = {turn for (turn,) in await Judgement.filter(turn__in=ids).values_list("turn")}
    changed = 0
    for turn in await Turn.filter(id__in=ids).only("id", "data"):
        needed = (*_IDS, *_OF_A_VERDICT) if turn.id in judged else _IDS
        kept = {key: value for key, value in turn.data.items() if key in needed or isinstance(value, int | float)}
        if kept != turn.data:
            changed += await Turn.filter(id=turn.id).update(data=kept)
    return changed


async def blank_campaigns(ids: list[str]) -> int:
    """Their statuses, attempts and branches stay."""
    await LedgerEntry.filter(book__in=ids).delete()
    for phase in await Phase.filter(campaign_id__in=ids).only("id", "number"):
        await Phase.filter(id=phase.id).update(
            name=f"Phase {phase.number + 1}", reason="", brief="", hand_off="", conflicts=[], moved_by=None
        )
    return await Campaign.filter(id__in=ids).update(title=REMOVED, plan="", guidance=[], reason="", notice="")


async def blank_jobs(ids: list[str]) -> int:
    """A heartbeat's text names its list, and its spec holds limits. The chat's next heartbeat takes both over."""
    blanks: dict[str, Any] = {"reason": REMOVED, "state": {}}
    jobs = Job.filter(id__in=ids)
    await jobs.exclude(kind=JobKind.HEARTBEAT).update(text=REMOVED, spec={})
    return await jobs.update(**blanks)
