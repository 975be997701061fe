"""The hub's figures for Prometheus. They are read from the database at each scrape, so they cost nothing between."""

import asyncio
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from importlib.metadata import version

from aiohttp import web
from tortoise import Model
from tortoise.functions import Count, Sum

from hub.core.turns import TurnStatus
from hub.engine.engine import Engine
from hub.engine.http.server import database_away
from hub.features.campaigns.api import Campaign, CampaignStatus
from hub.features.verdicts.api import Judgement
from hub.proof.report import Verdict
from hub.store.models import InboxRow, OutboxRow, Session, Turn
from hub.store.models.messages import Delivery
from hub.store.outage import store_problem


@dataclass(frozen=True, slots=True)
class _Figure:
    name: str
    """One that ends in `_total` is a counter."""
    meaning: str
    values: float | Mapping[str, float]
    label: str = ""


async def scrape(engine: Engine) -> web.Response:
    if store_problem():
        return database_away()
    text = await asyncio.to_thread(_render, await _figures(engine))
    return web.Response(body=text, headers={"Content-Type": "text/plain; version=0.0.4; charset=utf-8"})


async def _figures(engine: Engine) -> list[_Figure]:
    sums = Turn.annotate(usd=Sum("cost_usd"), read=Sum("input_tokens"), written=Sum("output_tokens"))
    usd, read, written = (value or 0 for value in (await sums.values_list("usd", "read", "written"))[0])
    disk = await asyncio.to_thread(shutil.disk_usage, engine.home.root)
    return [
        _Figure("build", "The version that runs.", {version("nightdesk"): 1}, "version"),
        _Figure(
            "channel_up", "1 while connected.", {name: link.is_up for name, link in engine.links.items()}, "channel"
        ),
        _Figure("turns", "Turns by status.", await _counts(Turn, "status", TurnStatus), "status"),
        _Figure("campaigns", "Campaigns by status.", await _counts(Campaign, "status", CampaignStatus), "status"),
        _Figure("verdicts", "Verdicts that are kept.", await _counts(Judgement, "verdict", Verdict), "verdict"),
        _Figure("outbox_messages", "The hub's messages.", await _counts(OutboxRow, "state", Delivery), "state"),
        _Figure("inbox_waiting", "Messages that are not yet handled.", await InboxRow.filter(handled=False).count()),
        _Figure("approvals_waiting", "Tool calls that wait for a person.", len(await engine.approvals.waiting())),
        _Figure("sessions", "Sessions.", await Session.all().count()),
        _Figure("cost_usd_total", "What agents reported as spent.", usd),
        _Figure("tokens_total", "Tokens that agents reported.", {"input": read, "output": written}, "direction"),
        _Figure("disk_free_bytes", "Room on the home's disk.", disk.free),
        *_worker_figures(engine),
    ]


def _worker_figures(engine: Engine) -> list[_Figure]:
    if not engine.workers:
        return []
    state = engine.workers.state()

    def each(field: str) -> dict[str, float]:
        return {worker.name: getattr(worker, field) for worker in state.workers}

    return [
        _Figure("temporal_up", "1 while Temporal answers.", not state.problem),
        _Figure("workers", "Workers that hold a lease.", len(state.workers)),
        _Figure("worker_capacity", "Turns that a worker takes at once.", each("capacity"), "worker"),
        _Figure("worker_turns", "Turns that a worker is running.", each("turns"), "worker"),
        _Figure("worker_draining", "1 while a worker drains.", each("draining"), "worker"),
        _Figure("turns_waiting_for_worker", "Turns that no worker has taken up yet.", state.waiting),
        _Figure("workers_lost_total", "Workers whose lease lapsed.", state.lost),
    ]


async def _counts(model: type[Model], column: str, kinds: Iterable[StrEnum]) -> dict[str, float]:
    rows = await model.annotate(rows=Count("id")).group_by(column).values_list(column, "rows")
    return dict.fromkeys(map(str, kinds), 0.0) | {str(kind): count for kind, count in rows}


def _render(figures: list[_Figure]) -> bytes:
    from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector, generate_latest

    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    for figure in figures:
        kind = Counter if figure.name.endswith("_total") else Gauge
        metric = kind(f"nightdesk_{figure.name}", figure.meaning, filter(None, [figure.label]), registry=registry)
        if isinstance(figure.values, Mapping):
            for label, value in figure.values.items():
                metric.labels(label).inc(value)
        else:
            metric.inc(figure.values)
    # These counters are made for each scrape, so the time of their making would mislead.
    return b"".join(line for line in generate_latest(registry).splitlines(keepends=True) if b"_created" not in line)
