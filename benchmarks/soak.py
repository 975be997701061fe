"""Whether the hub's memory, tasks, descriptors and children stay flat under mixed traffic from loopback platforms."""

import argparse
import asyncio
import json
import os
import random
import statistics
import sys
import tempfile
import time
from collections import Counter, deque
from contextlib import suppress
from pathlib import Path

import psutil

from hub.testing import until
from tests.fakes.weather import Trouble
from tests.kit.chaos import Thread, all_platforms
from tests.kit.history import PAGES
from tests.kit.hub import Office
from tests.kit.repos import make_repo

ALLOWED_GROWTH = {"megabytes": 5, "objects": 5000, "tasks": 3, "threads": 2, "descriptors": 4, "children": 2}
"""From the median of the middle third to that of the last. The first third fills caches, some for ten minutes."""
SAMPLES = 90
PATIENCE = 180
GAUGE = """
import gc

def setup(desk):
    async def gauge(asker, arguments):
        gc.collect()
        return f"{len(asyncio.all_tasks())} {len(gc.get_objects())}"

    desk.add_command(Command("gauge", "Count tasks and objects", gauge))
"""


class Team:
    """Each method does one thing that people do, and waits until the hub has done its part."""

    def __init__(self, office: Office, platforms: list) -> None:
        self._office, self._platforms, self._dice = office, platforms, random.Random(1)
        self._threads: deque[Thread] = deque(maxlen=30)
        self.done: Counter[str] = Counter()

    async def work(self, pause: float) -> None:
        shares = {
            self.new_thread: 15,
            self.follow_up: 40,
            self.streamed_answer: 10,
            self.command: 10,
            self.approval: 7,
            self.stop: 3,
            self.schedule: 4,
            self.change_in_a_checkout: 4,
            self.dashboard: 5,
            self.cut_connection: 2,
        }
        for platform in self._platforms:
            await self._ask(self._opened(platform))
            platform.weather.forecast = lambda: self._dice.choices([None, *Trouble], [495, 1, 1, 1, 1, 1])[0]
        await self._office.chat("reports").ask('!cron add "every 1m" look around')
        while True:
            [deed] = self._dice.choices(list(shares), list(shares.values()))
            await asyncio.gather(deed(), asyncio.sleep(pause))
            self.done[deed.__name__] += 1

    async def new_thread(self) -> None:
        await self._ask(self._opened(self._dice.choice(self._platforms)))

    async def follow_up(self) -> None:
        await self._ask(self._any())

    async def streamed_answer(self) -> None:
        await self._ask(self._any(), *[{"say": "word ", "times": 50}, {"sleep": 0.3}] * 4, {"tool": "Look"})

    async def command(self) -> None:
        await self._say(self._any(), self._dice.choice(["!status", "!cost", "!help", "!recall answer", "!queue"]))

    async def approval(self) -> None:
        thread = self._any()
        await thread.ask(self.done.total(), {"ask": "make deploy", "then": []})
        platform = thread.platform
        card = await until(
            lambda: next((s for s in platform.replies(thread.root) if "Allow" in s.buttons), 0), PATIENCE
        )
        await platform.click(card, "Allow")
        await self._answered(thread)

    async def stop(self) -> None:
        thread = self._any()
        await thread.ask(self.done.total(), {"say": f"Stuck at {self.done.total()}. "}, {"sleep": 600})
        await thread.platform.wait_for(thread.root, f"Stuck at {self.done.total()}.", PATIENCE)
        await self._say(thread, "!stop")

    async def schedule(self) -> None:
        await self._say(self._any(), '!cron add "in 5s" look around')

    async def change_in_a_checkout(self) -> None:
        """With an agent process of its own, which then idles out, as the checkout does."""
        chat = self._office.chat(f"code{self.done.total()}")
        await chat.ask("!workspace code")
        assert "1 changed file" in await chat.ask("change the notes")

    async def dashboard(self) -> None:
        page = self._dice.choice([page for page in PAGES if "{" not in page])
        assert (await self._office.api("GET", page))[0] == 200

    async def cut_connection(self) -> None:
        await (platform := self._dice.choice(self._platforms)).drop_connections()
        await self._ask(self._opened(platform))
        await until(lambda: platform.listening, PATIENCE)

    def _opened(self, platform: object) -> Thread:
        self._threads.append(Thread(platform, 0))
        return self._threads[-1]

    def _any(self) -> Thread:
        return self._dice.choice(self._threads)

    async def _ask(self, thread: Thread, *steps: dict) -> None:
        await thread.ask(self.done.total(), *steps)
        await self._answered(thread)

    async def _answered(self, thread: Thread) -> None:
        await thread.platform.wait_for(thread.root, f"answer{thread.asked[-1]}.", PATIENCE)

    async def _say(self, thread: Thread, text: str) -> None:
        before = len(thread.texts)
        await thread.platform.follow_up(thread.root, text)
        await until(lambda: len(thread.texts) > before, PATIENCE, lambda: f"{text} in {thread}")


def furnish(office: Office) -> None:
    office.add_agent("coder", {"write": "notes.txt", "text": "New."}, {"say": "Done."}, keep_warm="20s")
    office.rules(("look around$", [{"say": "All is well."}]))
    office.agent |= {"shared": True, "keep_warm": "1m"}
    office.workspace |= {"agent": "scripted"}
    office.settings["workspaces"]["code"] = {
        "path": make_repo(office.folder / "code"),
        "agent": "coder",
        "keep_idle": "2m",
    }
    office.add_plugin(GAUGE)


async def sample(office: Office, hub: psutil.Process) -> dict[str, float]:
    tasks, objects = map(int, (await office.chat(f"gauge{time.monotonic_ns()}").ask("!gauge")).split())
    return {
        "megabytes": round(hub.memory_info().rss / 1e6, 1),
        "objects": objects,
        "tasks": tasks,
        "threads": hub.num_threads(),
        "descriptors": hub.num_fds(),
        "children": len(hub.children(recursive=True)),
    }


async def soak(office: Office, minutes: float, pause: float) -> list[dict[str, float]]:
    furnish(office)
    samples = []
    async with all_platforms(office) as platforms, office.process() as process:
        team, hub, began = Team(office, platforms), psutil.Process(process.pid), time.monotonic()
        working = asyncio.create_task(team.work(pause))
        for number in range(1, SAMPLES + 1):
            if (await asyncio.wait([working], timeout=began + 60 * minutes * number / SAMPLES - time.monotonic()))[0]:
                print(office.output, file=sys.stderr)
                working.result()
            samples.append(await sample(office, hub))
            print(json.dumps(samples[-1]), file=sys.stderr, flush=True)
        working.cancel()
        with suppress(asyncio.CancelledError):
            await working
        share = sum(hub.cpu_times()[:4]) / (time.monotonic() - began)
    facts = {"done": team.done, "share_of_a_core": round(share, 2), "tracebacks": office.output.count("Traceback")}
    print(json.dumps(facts | {"load_average": round(os.getloadavg()[2], 1)}))
    return samples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--pause", type=float, default=1.2, help="the least seconds between two deeds")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        samples = asyncio.run(soak(Office(Path(folder)), options.minutes, options.pause))
    third, grown = SAMPLES // 3, False
    print(f"{'Median of each third':22}{'first':>9}{'middle':>9}{'last':>9}")
    for name, allowed in ALLOWED_GROWTH.items():
        first, middle, last = (
            statistics.median(s[name] for s in samples[n : n + third]) for n in (0, third, 2 * third)
        )
        print(f"{name:22}{first:9.0f}{middle:9.0f}{last:9.0f}")
        grown |= last - middle > allowed
    sys.exit(grown)


if __name__ == "__main__":
    main()
