"""What ten times the stored history adds to a message, to start-up and to each page of the dashboard."""

import argparse
import asyncio
import json
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

import psutil

from tests.fakes.slack import FakeSlack
from tests.kit.history import PAGES, TURNS_IN_A_THREAD, Talk, converse, furnish, multiply, seed
from tests.kit.hub import Office

TARGET = 1.5
SEEDED_THREADS = 20
DAYS = 100
"""Of the smaller history. The larger has as many messages a day, for ten times as long."""
SAMPLE_SECONDS = 0.3
"""A process's CPU time is counted in hundredths of a second."""


def cpu_ms(pid: int) -> float:
    return 1000 * sum(psutil.Process(pid).cpu_times()[:2])


async def cost(pid: int, work: Callable[[], Awaitable[object]]) -> float:
    """The hub's CPU time for doing it once."""
    before, until, times = cpu_ms(pid), time.monotonic() + SAMPLE_SECONDS, 0
    while time.monotonic() < until:
        await work()
        times += 1
    return (cpu_ms(pid) - before) / times


async def read(office: Office, page: str) -> dict:
    status, answer = await office.api("GET", page)
    assert status == 200, (page, answer)
    return answer


async def one_round(office: Office, number: int) -> dict[str, float]:
    """Start-up counts until the hub has answered and fallen quiet, so that work in the background is included."""
    async with FakeSlack() as slack:
        furnish(office, slack)
        async with office.process() as hub:
            talk, before = Talk(number), -1.0
            await converse(office, slack, talk, turns=1)
            while (now := cpu_ms(hub.pid)) > before + 20:
                before = now
                await asyncio.sleep(1)
            costs = {"start-up": now}
            for _ in range(4):
                await converse(office, slack, talk)
            costs["message"] = (cpu_ms(hub.pid) - now) / (4 * TURNS_IN_A_THREAD)
            session = (await read(office, "dashboard/sessions"))["sessions"][0]["id"]
            for page in PAGES:
                await read(office, path := page.format(session=session))
                costs[page] = await cost(hub.pid, partial(read, office, path))
    return costs


async def measure(folder: Path, messages: int, rounds: int) -> dict[str, tuple[float, float]]:
    office = Office(folder)
    async with FakeSlack() as slack:
        furnish(office, slack)
        await seed(office, slack, SEEDED_THREADS)
    homes = {size: folder / str(size) for size in (messages // 10, messages)}
    for size, home in homes.items():
        shutil.copytree(office.home.root, home)
        database = home / office.home.database.name
        rows = multiply(database, size, messages // 10 // DAYS)
        print(json.dumps({"rows": rows, "megabytes": database.stat().st_size // 10**6}), flush=True)
    shutil.rmtree(office.home.root)

    costs = defaultdict(lambda: defaultdict(list))
    # By turns, so that a change in the machine's load falls on both.
    for number in range(rounds):
        for size, home in homes.items():
            home.rename(office.home.root)
            for name, spent in (await one_round(office, number)).items():
                costs[name][size].append(spent)
            office.home.root.rename(home)
    return {name: tuple(map(statistics.median, by_size.values())) for name, by_size in costs.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=1_000_000, help="in the larger history, at 6 kB of disk each")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        costs = asyncio.run(measure(Path(folder), options.messages, options.rounds))
    print(f"{'CPU ms of the hub, median':32}{options.messages // 10:>11,}{options.messages:>11,}  ratio")
    for name, (small, large) in costs.items():
        print(f"{name:32}{small:11.1f}{large:11.1f}{large / small:7.2f}")
    print(f"Load average: {os.getloadavg()[1]:.1f}")
    sys.exit(any(large > TARGET * small for small, large in costs.values()))


if __name__ == "__main__":
    main()
