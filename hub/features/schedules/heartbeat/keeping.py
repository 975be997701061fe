"""Setting a chat's heartbeat up, and editing its list."""

import asyncio
import secrets
from typing import Any
from zoneinfo import ZoneInfo

from hub.core.address import Address
from hub.core.errors import InputError
from hub.core.markup import literal, shorten
from hub.features.schedules.control import Control
from hub.features.schedules.heartbeat.checklist import add_item, remove_item
from hub.features.schedules.heartbeat.hours import ALL_DAY, Hours
from hub.features.schedules.heartbeat.rounds import Rounds
from hub.features.schedules.models import Job, JobKind, JobStatus
from hub.features.schedules.requests import HeartbeatRequest
from hub.features.schedules.scheduling.jobs import LIVE, Made, Maker, chat_of, name_of, require_say
from hub.features.schedules.times.words import say_next
from hub.store.transactions import atomic

FILE_NAME = "HEARTBEAT.md"
_DEFAULTS: dict[str, Any] = {"every": "30m", "hours": ALL_DAY, "tz": None, "turns": 50, "time": None, "usd": None}
_ITEM_TIME = 600


class Heartbeats:
    """A chat has one, with a list of its own, so that what is asked in private is not answered in public."""

    def __init__(self, rounds: Rounds, control: Control) -> None:
        self._rounds = rounds
        self._control = control
        self._jobs = rounds.jobs

    async def handle(self, maker: Maker, request: HeartbeatRequest) -> Made:
        here = Job.filter(chat=chat_of(maker.asker.address), kind=JobKind.HEARTBEAT).order_by("-created_at")
        job = await here.filter(status__in=LIVE).first() or await here.first()
        options = request.model_dump(include=set(_DEFAULTS), exclude_none=True)
        item = " ".join(request.item.split())
        if request.action in ("add", "remove") and not item:
            raise InputError(
                "Give the item, such as `!heartbeat add see whether CI is green`, or its number to remove."
            )
        is_missing = not job or job.status is JobStatus.ENDED
        if job and not is_missing and request.action != "list":
            require_say(maker.asker, job)
        if request.action == "on" or (request.action == "add" and (is_missing or options)):
            job = await self._set_up(maker, job, options)
        elif is_missing:
            job = None
        if not job:
            raise InputError("This chat has no heartbeat. `!heartbeat add TEXT` starts one.")
        match request.action:
            case "add":
                await self._add(job, " ".join((await self._jobs.screened(maker.asker, item)).split()))
            case "remove":
                await self._remove(job, item, maker.asker.key)
            case "off":
                job = (await self._control.act(maker.asker, job.id, "pause")).job
            case "run":
                return await self._control.act(maker.asker, job.id, "run")
        return Made(job, await self._describe(job, maker.asker.address))

    @atomic
    async def _set_up(self, maker: Maker, earlier: Job | None, options: dict[str, Any]) -> Job:
        """Owner, address and budget are fixed, so a change makes a new job, which takes over the list."""
        if maker.derived:
            raise InputError("A turn that no person asked for cannot set up a heartbeat. Ask the person to.")
        if earlier and earlier.key == maker.asker.key:
            return earlier
        spec = (earlier.spec if earlier else _DEFAULTS) | options
        Hours.parse(spec["hours"])
        if earlier:
            if await self._rounds.runs.open_run(earlier):
                raise InputError("A round is running. Wait for its end, or use `!stop` in its thread.")
            await self._jobs.change(earlier, status=JobStatus.ENDED, reason="it was set up anew.", run_now=False)
            file = earlier.text
        elif await Job.exists(kind=JobKind.HEARTBEAT):
            file = f"heartbeats/{secrets.token_hex(4)}/{FILE_NAME}"
        else:
            file = FILE_NAME
        every = f"every {spec['every']}"
        return await self._jobs.create(
            maker, JobKind.HEARTBEAT, file, every, tz=spec["tz"], time=spec["time"], usual_seconds=_ITEM_TIME, spec=spec
        )

    async def _add(self, job: Job, item: str) -> None:
        # The copy that is being worked on is about to be removed.
        in_hand = job.state.get("item") == item and await self._rounds.runs.open_run(job) is not None
        if (await self._rounds.items_of(job)).count(item) <= in_hand:
            await asyncio.to_thread(add_item, self._rounds.file_of(job), item)

    async def _remove(self, job: Job, wanted: str, key: str) -> None:
        """What the number meant is stored first, or a request handled again would take the next item too."""
        if job.state.get("removal") != key:
            items = await self._rounds.items_of(job)
            if not (found := [item for number, item in enumerate(items, 1) if wanted in (str(number), item)]):
                raise InputError("The list has no such item. `!heartbeat` shows their numbers.")
            await self._jobs.remember(job, removal=key, removed=found[0])
        await asyncio.to_thread(remove_item, self._rounds.file_of(job), job.state["removed"])

    async def _describe(self, job: Job, asked_at: Address) -> str:
        if job.status is JobStatus.ACTIVE and job.next_at:
            hours = "" if job.spec["hours"] == ALL_DAY else f", within {job.spec['hours']}"
            when = say_next([job.next_at], ZoneInfo(job.zone), self._rounds.clock.now())
            lead = f"{name_of(job)} goes through its list {job.schedule}{hours}. It next looks {when}."
            if asked_at != job.address:
                lead += " It answers in the thread that set it up; `!heartbeat on` moves it here."
        else:
            lead = f"{name_of(job)} is off: {job.reason} `!heartbeat on` starts it."
        mask = self._rounds.engine.redactor.mask
        items = [
            f"{n}. {literal(shorten(mask(item), 200))}" for n, item in enumerate(await self._rounds.items_of(job), 1)
        ]
        return "\n".join([lead, *(items or ["The list is empty."]), "", f"It is `{job.text}` in the hub's home."])
