"""Removes what is older than the settings keep. Unfinished work and the audit log are never touched."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from tortoise import fields
from tortoise.expressions import Q
from tortoise.queryset import QuerySet

from hub.core.address import Address
from hub.core.turns import UNFINISHED
from hub.engine.engine import Engine
from hub.engine.inbox.pairing import CODE_LIFETIME
from hub.features.campaigns.api import LIVE, Campaign, Phase
from hub.features.ledger.api import LedgerEntry
from hub.features.pull_requests.api import PullRequest
from hub.features.schedules.api import Job, JobRun, JobStatus
from hub.features.subagents.api import Fleet
from hub.features.verdicts.api import Judgement
from hub.features.webhooks.api import KEPT, Fate, WebhookDelivery
from hub.ops import old_files, old_texts
from hub.ops.old_texts import REMOVED
from hub.store.models import Approval, CheckoutRow, InboxRow, OutboxRow, Pairing, Save, Session, Step, Turn
from hub.store.models.messages import Delivery
from hub.store.registry import all_models
from hub.store.transactions import atomic

log = logging.getLogger(__name__)

_BATCH = 200
_BLOB_GRACE = 86400
"""Seconds. A file is stored before the row that names it."""


@dataclass(frozen=True, slots=True)
class _Unfinished:
    checkouts: list[str]
    addresses: list[Address]


class Retention:
    def __init__(self, engine: Engine) -> None:
        self._home = engine.home
        self._settings = engine.settings.retention
        self._timekeeper = engine.timekeeper

    async def sweep(self) -> None:
        if self._timekeeper.is_in_doubt:
            return
        keep = self._settings
        home = self._home
        turns = Turn.filter(finished_at__lt=self._ago(keep.transcripts)).exclude(prompt=REMOVED)
        verdicts = Judgement.filter(at__lt=self._ago(keep.evidence))
        received = InboxRow.filter(handled=True, received_at__lt=self._ago(keep.messages))
        sent = OutboxRow.filter(revised_at__lt=self._ago(keep.messages)).exclude(state=Delivery.PENDING)
        rows = (
            await _in_batches(turns, _blank_turns)
            + await _in_batches(verdicts, _delete_verdicts)
            + await _in_batches(received, lambda ids, busy: _delete_messages(InboxRow, ids, busy))
            + await _in_batches(sent, lambda ids, busy: _delete_messages(OutboxRow, ids, busy))
            + await self._remove_other_texts()
            + await self._remove_expired()
        )
        named = await _named_blobs()
        listings = await _named_listings()
        files = (
            await asyncio.to_thread(old_files.remove_blobs, home, named, _BLOB_GRACE)
            + await asyncio.to_thread(old_files.remove_older, home.downloads, "*", keep.downloads)
            + await asyncio.to_thread(old_files.remove_older, home.evidence, "verify-*", keep.evidence)
            + await asyncio.to_thread(old_files.remove_saved_files, home, listings)
            + await asyncio.to_thread(old_files.keep_newest, home.backups, keep.backups)
        )
        if rows or files:
            log.info("Retention removed %d old records and %d files.", rows, files)

    async def _remove_other_texts(self) -> int:
        """Features keep parts of prompts and answers in rows of their own, which are as old as a transcript."""
        cutoff = self._ago(self._settings.transcripts)
        turns = Turn.filter(finished_at__lt=cutoff, prompt=REMOVED)
        campaigns = Campaign.filter(ended_at__lt=cutoff).exclude(status__in=LIVE).exclude(title=REMOVED)
        jobs = Job.filter(status=JobStatus.ENDED, changed_at__lt=cutoff).exclude(reason=REMOVED)
        runs = JobRun.filter(finished_at__lt=cutoff).exclude(detail="")
        entries = LedgerEntry.filter(at__lt=cutoff)
        return (
            await _in_batches(turns, lambda ids, busy: old_texts.blank_turn_data(ids))
            + await _in_batches(campaigns, _blank_campaigns)
            + await _in_batches(jobs, lambda ids, busy: old_texts.blank_jobs(ids))
            + await _in_batches(runs, lambda ids, busy: JobRun.filter(id__in=ids).update(detail=""))
            + await _in_batches(entries, lambda ids, busy: _delete_ledger_entries(ids, busy, cutoff))
        )

    async def _remove_expired(self) -> int:
        """Rows whose lifetime is fixed, and no setting."""
        now = self._timekeeper.now_at_the_earliest()
        deliveries = WebhookDelivery.filter(received_at__lt=now - KEPT).exclude(fate=Fate.WAITING)
        removed = await _in_batches(deliveries, lambda ids, busy: WebhookDelivery.filter(id__in=ids).delete())
        return removed + await Pairing.filter(at__lt=now - CODE_LIFETIME).delete()

    def _ago(self, seconds: float) -> datetime:
        return self._timekeeper.now_at_the_earliest() - timedelta(seconds=seconds)


async def _pages(rows: QuerySet[Any], *columns: str) -> AsyncIterator[list[tuple[Any, ...]]]:
    """Each row begins with its key. Other work gets the database between the pages."""
    key = rows.model._meta.pk_attr
    rest = rows
    while page := await rest.order_by(key).limit(_BATCH).values_list(key, *columns):
        yield page
        rest = rows.filter(**{f"{key}__gt": page[-1][0]})


async def _in_batches(old: QuerySet[Any], remove: Callable[[list[Any], _Unfinished], Awaitable[int]]) -> int:
    @atomic
    async def batch(ids: list[Any]) -> int:
        still_old = await old.filter(id__in=ids).values_list("id")
        return await remove([key for (key,) in still_old], await _unfinished())

    return sum([await batch([key for (key,) in page]) async for page in _pages(old)])


async def _unfinished() -> _Unfinished:
    """Where a turn, a campaign, subagents or a pull request are still open."""
    campaigns = await Campaign.filter(status__in=LIVE).only("id", "address", "checkout_id")
    ids = [session for (session,) in await Turn.filter(status__in=UNFINISHED).values_list("session_id")]
    ids += [session for (session,) in await PullRequest.filter(is_open=True).values_list("session")]
    subagents = [turn for fleet in await Fleet.filter(reported=False) for turn in fleet.turns]
    ids += [session for (session,) in await Turn.filter(id__in=subagents).values_list("session_id")]
    sessions = await Session.filter(id__in=set(ids))
    sessions += await Session.filter(checkout__campaign__in=[campaign.id for campaign in campaigns])
    places: list[Session | Campaign] = [*sessions, *campaigns]
    return _Unfinished([each.checkout_id for each in places], [each.address for each in places])


async def _blank_turns(ids: list[int], busy: _Unfinished) -> int:
    """The rows stay, as they hold the cost, the trust of their session and the key against repeats."""
    spared = await Turn.filter(id__in=ids, session__checkout_id__in=busy.checkouts).values_list("id")
    ids = list(set(ids) - {turn for (turn,) in spared})
    await Step.filter(turn_id__in=ids).delete()
    await Save.filter(turn_id__in=ids).delete()
    await Approval.filter(turn_id__in=ids).delete()
    return await Turn.filter(id__in=ids).update(prompt=REMOVED, context="", answer="", detail="", files=[])


async def _blank_campaigns(ids: list[str], busy: _Unfinished) -> int:
    campaigns = await Campaign.filter(id__in=ids).only("id", "checkout_id")
    return await old_texts.blank_campaigns([each.id for each in campaigns if each.checkout_id not in busy.checkouts])


async def _delete_ledger_entries(ids: list[int], busy: _Unfinished, cutoff: datetime) -> int:
    """Only of sessions that have been idle since the cutoff, as the ledger of one in use is still its agent's brief."""
    books = {book for (book,) in await LedgerEntry.filter(id__in=ids).values_list("book")}
    idle = await Session.filter(id__in=books, active_at__lt=cutoff).only("id", "checkout_id")
    finished = [session.id for session in idle if session.checkout_id not in busy.checkouts]
    return await LedgerEntry.filter(id__in=ids, book__in=finished).delete()


async def _delete_verdicts(ids: list[str], busy: _Unfinished) -> int:
    doomed = await Judgement.filter(id__in=ids).only("id", "checkout")
    ids = [verdict.id for verdict in doomed if verdict.checkout not in busy.checkouts]
    await Phase.filter(judgement__in=ids).update(judgement=None)
    return await Judgement.filter(id__in=ids).delete()


async def _delete_messages(table: type[InboxRow | OutboxRow], ids: list[int], busy: _Unfinished) -> int:
    doomed = await table.filter(id__in=ids).only("id", "address")
    return await table.filter(id__in=[row.id for row in doomed if row.address not in busy.addresses]).delete()


async def _named_blobs() -> set[str]:
    """Every text column is searched, so that a new feature's files are safe without a word here.

    A large table that never names a blob opts out with `may_name_blobs = False`.
    """
    named: set[str] = set()
    for table in all_models():
        if getattr(table, "may_name_blobs", True):
            textual = (fields.CharField, fields.TextField, fields.JSONField)
            columns = [name for name, field in table._meta.fields_map.items() if isinstance(field, textual)]
            async for page in _pages(table.all(), *(name for name in columns if name != table._meta.pk_attr)):
                named.update(await asyncio.to_thread(_digests_in, page))
    return named


async def _named_listings() -> set[str]:
    """The saves that `!undo` can reach, and the last one of each checkout, whose ignored files exist nowhere else."""
    listings: set[str] = set()
    with_files = CheckoutRow.filter(Q(branch__isnull=False) | Q(retired=False))
    for pages in (_pages(Save.all(), "before", "after"), _pages(with_files, "save_point")):
        async for page in pages:
            listings.update(point["files"] for _, *points in page for point in points if point and point["files"])
    return listings


def _digests_in(rows: object) -> list[str]:
    return re.findall(r"\b[0-9a-f]{64}\b", repr(rows).replace("\\n", " "))
