"""Turns a request into a stored probe."""

import re
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from hub.core.clock import Clock
from hub.core.errors import InputError
from hub.core.markup import beginning, code_span
from hub.features.schedules.models import Job, JobKind
from hub.features.schedules.requests import NewWatch
from hub.features.schedules.scheduling.jobs import Jobs, Made, Maker, name_of
from hub.features.schedules.times.grammar import parse_length
from hub.features.schedules.times.words import say_time
from hub.proof.report import Verdict
from hub.store.transactions import atomic


def subject_of(watch: NewWatch) -> str:
    """In Markdown."""
    target = code_span(watch.command or watch.url or "proof.toml")
    if watch.proof:
        return f"the verdict on {target}"
    if watch.json_path:
        return f"{code_span(watch.json_path)} from {target}"
    if watch.output:
        return f"the output of {target}"
    return f"the {'exit code' if watch.command else 'status'} of {target}"


class WatchMaker:
    def __init__(self, jobs: Jobs, clock: Clock) -> None:
        self._jobs = jobs
        self._clock = clock

    async def add(self, maker: Maker, watch: NewWatch) -> Made:
        _check(watch)
        job = await self._create(maker, watch, watch.then and await self._jobs.screened(maker.asker, watch.then))
        event = f"it is {code_span(watch.until)}" if watch.until else "it changes"
        end = say_time(job.ends_at or job.created_at, ZoneInfo(job.zone), self._clock.now())
        return Made(
            job,
            f"{name_of(job)} looks at {subject_of(watch)} {job.schedule}. It wakes this session when {event}, "
            f"or else {end} ({job.zone}). `!watch stop {job.id}` ends it.",
        )

    @atomic
    async def _create(self, maker: Maker, watch: NewWatch, then: str) -> Job:
        now = self._clock.now()
        session = await self._jobs.conversation_for(maker)
        return await self._jobs.create(
            maker,
            JobKind.WATCH,
            subject_of(watch),
            f"every {watch.every or ('5m' if watch.proof else '30s')}",
            spec={"watch": watch.model_dump() | {"then": then}, "checkout": session.checkout_id},
            next_at=now,
            ends_at=now + parse_length(watch.time),
        )


def _check(watch: NewWatch) -> None:
    if bool(watch.command) == bool(watch.url or watch.proof):
        raise InputError('Name one thing to watch: a URL, `run "COMMAND"`, or `proof`.')
    if [watch.proof, bool(watch.json_path), watch.output].count(True) > 1:
        raise InputError("A watch compares one value. Choose a verdict, a JSON value or the output.")
    if watch.url and not _is_web_address(watch.url):
        raise InputError(
            f"{code_span(beginning(watch.url, 80))} is not a web address. Write one such as https://example.org/up."
        )
    if watch.until and watch.proof and watch.until not in list(Verdict):
        raise InputError(f"Wait for one of these verdicts: {', '.join(Verdict)}.")
    is_number = not (watch.proof or watch.json_path or watch.output)
    if watch.until and is_number and not re.fullmatch(r"[0-9][0-9xX]{0,2}", watch.until):
        raise InputError(
            "A status or exit code is a number, such as 200, 2xx or 0. For text, watch JSON or the output."
        )


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and " " not in url
    except ValueError:
        return False
