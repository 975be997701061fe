"""`!cron`, `!heartbeat`, `!nudge` and `!watch`."""

import re
from typing import cast, get_args

from hub.core.commands import Command, Topic
from hub.core.errors import InputError
from hub.core.turns import Asker, Role
from hub.core.verbs import refuse_lone_verb
from hub.engine.engine import Engine
from hub.features.schedules.arguments import Arguments
from hub.features.schedules.control import visible_to
from hub.features.schedules.models import JobKind, PersonZone
from hub.features.schedules.requests import Action, HeartbeatRequest, NewCron, NewNudge, NewWatch
from hub.features.schedules.scheduling.jobs import LIVE, Maker
from hub.features.schedules.service import ScheduleService
from hub.features.schedules.times.expression import NoSchedule
from hub.features.schedules.times.grammar import parse_schedule, upcoming
from hub.features.schedules.times.words import say_next
from hub.settings.tables import validate_table

_CRON = 'add "SCHEDULE" PROMPT | list | pause ID | resume ID | run ID | remove ID | history ID | preview | zone'
_HEARTBEAT = "[add TEXT | remove N | on | off | run]"
_WATCH = 'URL | run "COMMAND" | proof [--until VALUE] | stop'
_STOP = re.compile(r"(?:stop|off|remove)(?:\s+`?([0-9a-f]{6})`?)?", re.IGNORECASE)
"""`!nudge remove the dead code` is a goal."""
_OWN_WORDS = "Or ask the agent in your own words, with no `!`."
_CRONS = (
    'add "0 9 * * 1-5" summarise the open pull requests',
    'add "in 20m" check the deploy',
    'add "every 1h" --quiet --usd 1 look for new errors',
    'add "at 22:00" --tz Europe/Berlin !campaign start TASK.md',
)
_HEARTBEATS = ("add see whether the nightly build is green", "on --every 1h --hours 09:00-18:00 --usd 2")
_NUDGES = ("get the import tests to pass", "--idle 5m --turns 10 --time 2h --usd 5 finish the migration")
_WATCHES = (
    "https://shop.example.org/healthz --until 2xx run the smoke tests",
    'run "make check" --until 0 --every 2m --time 3h',
)


class ScheduleCommands:
    def __init__(self, engine: Engine, desk: ScheduleService) -> None:
        self._desk = desk
        self._clock = engine.clock
        engine.commands.add(
            Command("cron", "Run a prompt, a campaign or the checks on a schedule", self._cron, _CRON, examples=_CRONS),
            Command("heartbeat", "Go through a list on an interval", self._heartbeat, _HEARTBEAT, examples=_HEARTBEATS),
            Command("nudge", "Keep this session working towards a goal", self._nudge, "GOAL | stop", examples=_NUDGES),
            Command("watch", "Wake this session when something changes", self._watch, _WATCH, examples=_WATCHES),
            topic=Topic.UNATTENDED,
        )

    async def _cron(self, asker: Asker, text: str) -> str:
        arguments = Arguments(text)
        control = self._desk.control
        match action := arguments.word().lower():
            case "" | "list":
                return await control.listing(asker)
            case "add":
                known = ("tz", "time", "usd", "campaign"), ("quiet", "verify")
                given = arguments.options(*known) | {"schedule": arguments.schedule()} | arguments.options(*known)
                request = validate_table(NewCron, given | {"prompt": arguments.rest}, "!cron")
                try:
                    return (await self._desk.cron.add(Maker(asker), request)).confirmation
                except NoSchedule as error:
                    raise InputError(f"{error} {_OWN_WORDS}") from None
            case "history":
                return await control.history(asker, arguments.rest)
            case "preview":
                return await self._preview(asker, arguments)
            case "zone":
                return await self._zone(asker, arguments.word())
        if action not in get_args(Action):
            raise InputError(f"Write `!cron {_CRON}`.")
        if not arguments.rest:
            raise InputError("Add the job's id. `!cron list` shows them.")
        return (await control.act(asker, arguments.rest, cast(Action, action))).confirmation

    async def _preview(self, asker: Asker, arguments: Arguments) -> str:
        schedule = arguments.schedule()
        name = arguments.options(("tz",)).get("tz")
        now = self._clock.now()
        zone = await self._desk.jobs.zone_for(asker, str(name) if name else None)
        return f"That would run {say_next(upcoming(parse_schedule(schedule, zone, now), now, 3), zone, now)}."

    async def _zone(self, asker: Asker, name: str) -> str:
        zone = await self._desk.jobs.zone_for(asker, name or None)
        if name:
            await PersonZone.update_or_create({"zone": zone.key}, person=asker.person)
        return f"Your new schedules are read in `{zone.key}`. `!cron zone NAME` changes that."

    async def _heartbeat(self, asker: Asker, text: str) -> str:
        arguments = Arguments(text)
        word = arguments.word().lower()
        action = {"": "list", "start": "on", "stop": "off"}.get(word, word)
        given = arguments.options(("every", "hours", "tz", "turns", "time", "usd"))
        request = validate_table(HeartbeatRequest, given | {"action": action, "item": arguments.rest}, "!heartbeat")
        return (await self._desk.heartbeats.handle(Maker(asker), request)).confirmation

    async def _nudge(self, asker: Asker, text: str) -> str:
        if text.lower() in ("", "list", "status"):
            return await self._desk.control.listing(asker, JobKind.NUDGE)
        if stop := _STOP.fullmatch(text):
            return await self._stop(asker, JobKind.NUDGE, stop[1] or "")
        arguments = Arguments(text)
        given = arguments.options(("idle", "turns", "time", "usd"))
        refuse_lone_verb("nudge", arguments.rest)
        request = validate_table(NewNudge, given | {"goal": arguments.rest}, "!nudge")
        return (await self._desk.nudges.add(Maker(asker), request)).confirmation

    async def _watch(self, asker: Asker, text: str) -> str:
        arguments = Arguments(text)
        known = (("json-path", "until", "every", "time"), ("output",))
        given = arguments.options(*known)
        match arguments.keyword("list", "stop", "off", "remove", "run", "proof") if text else "list":
            case "list":
                return await self._desk.control.listing(asker, JobKind.WATCH)
            case "stop" | "off" | "remove":
                return await self._stop(asker, JobKind.WATCH, arguments.rest)
            case "run":
                if not arguments.rest.startswith(tuple("\"'`“„”«‘’")):
                    raise InputError('Put the command in quotes, such as `!watch run "make check" --until 0`.')
                given["command"] = arguments.word()
            case "proof":
                given |= {"proof": True, "url": arguments.word() if arguments.rest.startswith("http") else None}
            case _ if "://" in "".join(arguments.rest.split()[:1]):
                given["url"] = arguments.word().strip("<>")
            case _:
                raise InputError(f"Write `!watch {_WATCH}`. {_OWN_WORDS}")
        given |= arguments.options(*known) | {"then": arguments.rest}
        given["json_path"] = given.pop("json-path", None)
        return (await self._desk.watches.add(Maker(asker), validate_table(NewWatch, given, "!watch"))).confirmation

    async def _stop(self, asker: Asker, kind: JobKind, job_id: str) -> str:
        """With no id, those of this thread."""
        if job_id:
            return (await self._desk.control.act(asker, job_id, "remove")).confirmation
        jobs = await visible_to(asker).filter(kind=kind, status__in=LIVE, address=asker.address)
        # An asker ends their own, and is refused only where all of them are other people's.
        own = [job for job in jobs if job.owner == asker.person and asker.role is Role.ASKER]
        stopped = [(await self._desk.control.act(asker, job.id, "remove")).confirmation for job in own or jobs]
        return " ".join(stopped) or f"This thread has no {kind}. `!cron list` shows what the whole chat has."
