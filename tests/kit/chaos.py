"""Many conversations with a real `nightdesk up`, while the platforms misbehave and the hub is killed."""

import asyncio
import random
import re
import time
from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field

import psutil

from hub.testing import FakePlatform, Said, until
from tests.fakes.weather import Trouble
from tests.kit.platforms import PLATFORMS
from tests.kit.scripts import script

GAVE_UP = "will not be tried again"
_ANSWER = re.compile(r"answer(\d+)\.")
_ROOMS = 4
_CUT_EVERY = 150
"""Messages between two cuts of a platform's sockets, on average."""
_KILL_WITHIN = 0.5
"""Seconds from the message that a kill is tied to."""


@asynccontextmanager
async def all_platforms(office, clock=None):
    async with AsyncExitStack() as stack:
        started = [await stack.enter_async_context(fake(clock)) for fake in PLATFORMS]
        for platform in started:
            office.connect(platform)
        yield started


def open_work(office):
    """How much of what the hub has stored is not yet handled, answered or delivered."""
    [(count,)] = office.sql(
        "SELECT (SELECT count(*) FROM inbox WHERE NOT handled)"
        " + (SELECT count(*) FROM turns WHERE status IN ('queued', 'running'))"
        " + (SELECT count(*) FROM outbox WHERE state IN ('draft', 'pending'))"
    )
    return int(count)


def judge(asked, texts):
    """What is wrong with a thread in which those numbers were asked for, in that order, and which shows those texts."""
    answered = [int(number) for text in texts for number in _ANSWER.findall(text)]
    own = [number for number in dict.fromkeys(answered) if number in asked]
    given_up = sum(GAVE_UP in text for text in texts)
    return +Counter(
        lost=len(asked) - len(own) - given_up,
        given_up=given_up,
        doubled=len(answered) - len(set(answered)),
        out_of_order=int(own != sorted(own, key=asked.index)),
        misplaced=len(set(answered) - set(asked)),
        stray=sum(not _ANSWER.fullmatch(text.removeprefix("Begun. ")) and GAVE_UP not in text for text in texts),
    )


@dataclass
class Thread:
    platform: FakePlatform
    room: int
    root: Said | None = None
    asked: list[int] = field(default_factory=list)

    def __repr__(self):
        return f"{self.platform.kind} {self.asked} {self.texts}"

    async def ask(self, number, *steps):
        text = script(*steps, {"say": f"answer{number}."})
        if self.root:
            await self.platform.follow_up(self.root, text)
        else:
            self.root = await self.platform.mention(text, room=self.room)
        self.asked.append(number)

    @property
    def texts(self):
        return self.platform.texts(self.root) if self.root else []

    @property
    def faults(self):
        return judge(self.asked, self.texts)


class Storm:
    def __init__(self, office, platforms, threads, seed, trouble=0.05, in_flight=100):
        """`trouble` is the share of API calls that fail. People stop writing while `in_flight` go unanswered."""
        self._office, self._platforms, self._trouble, self._in_flight = office, platforms, trouble, in_flight
        self._seed = seed
        self.threads = [Thread(platforms[n % len(platforms)], n % _ROOMS) for n in range(threads)]
        self.sent = self.kills = self.cuts = 0
        self.hub_seconds = 0.0
        self.logs = []
        office.agent |= {"shared": True, "max_turns": 32}
        office.settings["budget"] = {"messages_per_minute": 1_000_000}

    async def blow(self, messages, kills, patience=120):
        """Returns once all is answered, or nothing has been for `patience` seconds."""
        dice = self._dice("kills")
        moments = [(mark, dice.uniform(0, _KILL_WITHIN)) for mark in sorted(dice.sample(range(1, messages), kills))]
        writing = asyncio.create_task(self._write(messages, patience))
        try:
            for mark, delay in moments:
                async with self._hub():
                    await until(lambda mark=mark: self.sent >= mark or writing.done(), float("inf"))
                    await asyncio.sleep(delay)
                self.kills += 1
            async with self._hub():
                await writing
                await self._while_it_moves(lambda: self.unanswered > 0 or open_work(self._office), patience)
        finally:
            writing.cancel()

    @property
    def faults(self):
        malformed = Counter(malformed=sum(len(platform.violations) for platform in self._platforms))
        return sum((thread.faults for thread in self.threads), malformed)

    @property
    def unanswered(self):
        shown = (shown.text for platform in self._platforms for shown in platform.shown)
        return self.sent - sum(text.endswith(".") and text != "Begun." for text in shown)

    def _dice(self, purpose):
        return random.Random(f"{self._seed} {purpose}")

    async def _write(self, messages, patience):
        # A hub answers nothing from before it first met a chat.
        await until(lambda: all(platform.listening for platform in self._platforms), patience)
        for thread in self.threads[: _ROOMS * len(self._platforms)]:
            await self._ask(thread)
        await self._while_it_moves(lambda: self.unanswered, patience)
        for platform in self._platforms:
            platform.weather.forecast = self._forecast(self._dice(platform.kind))

        dice, unopened = self._dice("people"), [thread for thread in self.threads if not thread.root]
        turns = unopened + dice.choices(self.threads, k=messages - self.sent - len(unopened))
        dice.shuffle(turns)
        # Half of the messages come hard on the heels of another in their thread, which puts order at risk.
        thread = None
        for drawn in turns:
            thread = thread if thread and drawn.root and dice.random() < 0.5 else drawn
            if self.sent % 10 == 0:
                await self._while_it_moves(lambda: self.unanswered >= self._in_flight, patience)
            streamed = [{"say": "Begun. "}, {"sleep": 0.6}]
            await self._ask(thread, *dice.choices([[], streamed, [{"tool": "Look"}]], [8, 1, 1])[0])
            if dice.random() < 1 / _CUT_EVERY:
                await dice.choice(self._platforms).drop_connections()
                self.cuts += 1
            await asyncio.sleep(0.005)

    async def _ask(self, thread, *steps):
        await thread.ask(self.sent, *steps)
        self.sent += 1

    def _forecast(self, dice):
        return lambda: dice.choice(list(Trouble)) if dice.random() < self._trouble else None

    async def _while_it_moves(self, busy, patience):
        last, since = None, time.monotonic()
        while busy() and time.monotonic() < since + patience:
            await asyncio.sleep(0.1)
            if (now := self.unanswered) != last:
                last, since = now, time.monotonic()

    @asynccontextmanager
    async def _hub(self):
        """Entered as recovery begins, so that a kill can fall in it."""
        office = self._office
        office.home.endpoint.unlink(missing_ok=True)
        office.write_settings()
        with (office.folder / "up.log").open("wb") as log:
            hub = await office.spawn("up", stdout=log, stderr=log)
        try:
            await until(lambda: office.home.endpoint.exists() or hub.returncode is not None, 300)
            yield
            assert hub.returncode is None, office.output
            self.hub_seconds += sum(psutil.Process(hub.pid).cpu_times()[:2])
        finally:
            if hub.returncode is None:
                hub.kill()
            await hub.wait()
        self.logs.append(office.output)


async def answer_times(platforms, count, patience=60):
    """Seconds to each answer, of that many new threads on each platform. One that does not come raises."""

    async def timed(thread):
        began = time.monotonic()
        await thread.ask(0)
        await until(lambda: "answer0." in thread.texts, patience, lambda: f"{thread.platform.kind}: {thread.texts}")
        return time.monotonic() - began

    return [await timed(Thread(platform, 0)) for _ in range(count) for platform in platforms]


@asynccontextmanager
async def stuck_threads(platforms):
    """On each platform one thread's agent hangs, and so does the call that posts another's answer."""
    holds = []
    for platform in platforms:
        holds.append(platform.hold_next_post())
        await Thread(platform, 0).ask(0)
        await until(holds[-1].taken.is_set)
        await (hung := Thread(platform, 0)).ask(0, {"say": "Begun. "}, {"sleep": 3600})
        await platform.wait_for(hung.root, "Begun.")
    yield
    for hold in holds:
        hold.release.set()


@asynccontextmanager
async def stuck_platform(platform, threads):
    """Every call to it hangs, with that many answers to send. They must all arrive afterwards."""
    platform.weather.moving.clear()
    waiting = [Thread(platform, 0) for _ in range(threads)]
    for thread in waiting:
        await thread.ask(0)
    yield
    assert not any(thread.texts for thread in waiting)
    platform.weather.moving.set()
    await until(lambda: not any(thread.faults for thread in waiting), 120)
