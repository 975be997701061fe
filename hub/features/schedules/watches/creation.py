"""Turns a request into a stored watch."""

import re
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from hub.core.clock import Clock
from hub.core.errors import InputError
from hub.core.markup import beginning, code_span
from hub.features.schedules.models import Job
from hub.features.schedules.requests import NewWatch
from hub.features.schedules.scheduling.jobs import ConfirmedJob, JobAuthor, JobStore, name_of
from hub.features.schedules.times.formatting import format_time
from hub.features.schedules.times.grammar import parse_length
from hub.features.schedules.watches.kinds import WATCH_JOB, WatchSpec
from hub.proof.report import Verdict
from hub.store.transactions import atomic


def subject_of(watch: NewWatch) -> str:
    """Says what is watched, in Markdown."""
    target = code_span(watch.command or watch.url or "proof.toml")
    if watch.proof:
        return f"the verdict on {target}"
    if watch.json_path:
        return f"{code_span(watch.json_path)} from {target}"
    if watch.output:
        return f"the output of {target}"
    return f"the {'exit code' if watch.command else 'status'} of {target}"


class WatchCreator:
    """This class checks a request for a watch, and stores the job."""

    def __init__(self, jobs: JobStore, clock: Clock) -> None:
        self._jobs = jobs
        self._clock = clock

    async def add(self, author: JobAuthor, watch: NewWatch) -> ConfirmedJob:
        _validate(watch)
        if watch.then:
            then = await self._jobs.apply_hooks(author.asker, watch.then)
            watch = watch.model_copy(update={"then": then})
        job = await self._create(author, watch)
        event = f"it is {code_span(watch.until)}" if watch.until else "it changes"
        end = format_time(job.ends_at or job.created_at, ZoneInfo(job.zone), self._clock.now())
        return ConfirmedJob(
            job,
            f"{name_of(job)} looks at {subject_of(watch)} {job.schedule}. It wakes this session when {event}, "
            f"or else {end} ({job.zone}). `!watch stop {job.id}` ends it.",
        )

    @atomic
    async def _create(self, author: JobAuthor, watch: NewWatch) -> Job:
        now = self._clock.now()
        session = await self._jobs.conversation_for(author)
        default_interval = "5m" if watch.proof else "30s"
        return await self._jobs.create(
            author,
            WATCH_JOB.of(WatchSpec(watch=watch, checkout=session.checkout_id)),
            subject_of(watch),
            f"every {watch.every or default_interval}",
            first_at=now,
            ends_at=now + parse_length(watch.time),
        )


def _validate(watch: NewWatch) -> None:
    has_other_target = bool(watch.url or watch.proof)
    if bool(watch.command) == has_other_target:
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
