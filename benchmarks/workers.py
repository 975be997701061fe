"""What workers add to a turn, how throughput grows with them, and what a session costs: `python benchmarks/workers.py`.

The hub, the workers and Temporal's development server are real processes on this machine. The agent is scripted.
"""

import argparse
import asyncio
import json
import os
import statistics
import sys
import tempfile
from contextlib import AsyncExitStack
from datetime import UTC, datetime
from pathlib import Path

import psutil

from tests.kit.hub import Office
from tests.kit.repos import make_repo
from tests.kit.workers import TemporalServer, crew_of, running_temporal, temporal_program

MOST_ADDED_MS = 250
LEAST_GAIN = 3.5
CAPACITY = 4


def office_in(folder: Path, *rules) -> Office:
    office = Office(folder)
    make_repo(office.shop, {f"src/part{number}.py": f"VALUE = {number}\n" * 50 for number in range(200)})
    office.agent["max_turns"] = 1000
    office.settings["budget"] = {"messages_per_minute": 100_000}
    office.rules(*rules)
    return office


def completed(office: Office) -> list[tuple[datetime, datetime]]:
    """When each turn was stored and when its answer was, by the hub's own record."""
    rows = office.sql("SELECT created_at, finished_at FROM turns WHERE status = 'completed' ORDER BY id")
    return [(datetime.fromisoformat(began), datetime.fromisoformat(ended)) for began, ended in rows]


async def until_completed(office: Office, count: int) -> None:
    async with asyncio.timeout(600):
        while len(completed(office)) < count:
            await asyncio.sleep(0.25)


async def turn_ms(office: Office, chat: str, text: str) -> float:
    count = len(completed(office)) + 1
    await office.chat(chat).say(text)
    await until_completed(office, count)
    began, ended = completed(office)[-1]
    return (ended - began).total_seconds() * 1000


async def latency(folder: Path, temporal: TemporalServer, turns: int) -> dict[str, dict[str, int]]:
    """A hub on its own and a hub with one worker take turns, so that both meet the same load."""
    rule = ("Edit$", [{"run": "echo more >> src/part0.py"}, {"say": "Edited."}])
    local, remote = office_in(folder / "local", rule), office_in(folder / "remote", rule)
    # The worker has one slot, so each of two sessions in turn must queue for it in Temporal.
    kinds = {"talks": ("a", "Hello"), "edits": ("a", "Edit"), "talks, through Temporal's queue": ("ba", "Hello")}
    figures = {}
    async with crew_of(remote, temporal) as crew, local.process(), remote.process():
        await crew.hire("worker", capacity=1)
        for office in (local, remote):
            for chat in "ba":
                await turn_ms(office, chat, "Hello")
        for kind, (chats, text) in kinds.items():
            pairs = [
                [await turn_ms(office, chats[number % len(chats)], text) for office in (local, remote)]
                for number in range(turns)
            ]
            here, there = (round(statistics.median(times)) for times in zip(*pairs, strict=True))
            figures[kind] = {"local_ms": here, "remote_ms": there, "added_ms": there - here}
    return figures


def usage(processes: list[psutil.Process]) -> tuple[float, float]:
    """Resident megabytes without children, and CPU seconds with those that have ended, such as git."""
    return sum(each.memory_info().rss for each in processes) / 1e6, sum(sum(each.cpu_times()[:4]) for each in processes)


async def keep_busy(office: Office, names: list[str]) -> None:
    """Each session has had one turn."""
    sent = dict.fromkeys(names, 1)
    while True:
        done = dict(office.sql("SELECT address, count(*) FROM turns WHERE status = 'completed' GROUP BY address"))
        for name in names:
            if sent[name] - int(done[f"web:{name}"]) < 2:
                sent[name] += 1
                await office.chat(name).say("Wait")
        await asyncio.sleep(0.5)


async def throughput(folder: Path, temporal: TemporalServer, workers: int, options: argparse.Namespace) -> dict:
    """Every session always has a turn waiting. Those that end within the window count."""
    office = office_in(folder, ("Wait$", [{"sleep": options.wait}, {"say": "Waited."}]))
    names = [f"chat{number}" for number in range(options.sessions)]
    async with AsyncExitStack() as stack:
        crew = await stack.enter_async_context(crew_of(office, temporal, lease="30s"))
        hub = await stack.enter_async_context(office.process())
        hired = await crew.hire(*(f"worker{number}" for number in range(workers)), capacity=CAPACITY)
        parts = {"hub": [hub], "workers": [each.process for each in hired], "temporal": [temporal.process]}
        parts = {name: [psutil.Process(each.pid) for each in processes] for name, processes in parts.items()}
        # One at a time on each worker first, so that what is loaded once is not laid to the sessions.
        for first, last in ((0, workers), (workers, len(names))):
            before = {name: usage(processes) for name, processes in parts.items()}
            for name in names[first:last]:
                await office.chat(name).say("Wait")
            await until_completed(office, last)
        warm = {name: usage(processes) for name, processes in parts.items()}
        stack.callback(asyncio.create_task(keep_busy(office, names)).cancel)
        await asyncio.sleep(2 * options.wait)
        opened, busy = datetime.now(UTC), {name: usage(processes) for name, processes in parts.items()}
        await asyncio.sleep(options.seconds)
        closed, after = datetime.now(UTC), {name: usage(processes) for name, processes in parts.items()}
        ends = sorted(ended for _, ended in completed(office) if opened <= ended < closed)
    # Turns end in waves, so a plain count would hang on where the window's edges fall. This times whole waves.
    slots = workers * CAPACITY
    turns = len(ends)
    added = len(names) - workers
    wave = statistics.mean(
        (later - earlier).total_seconds() for earlier, later in zip(ends, ends[slots:], strict=False)
    )
    return {
        "turns": turns,
        "turns_per_minute": round(slots * 60 / wave, 1),
        "cpu_ms_per_turn": {name: round((after[name][1] - busy[name][1]) * 1000 / turns) for name in parts},
        "rss_mb": {name: round(warm[name][0] / len(parts[name])) for name in parts},
        "mb_per_session": {name: round((warm[name][0] - before[name][0]) / added, 2) for name in ("hub", "workers")},
    }


async def measure(options: argparse.Namespace) -> dict:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        async with running_temporal((folder := Path(name)) / "temporal") as temporal:
            figures = {"turn": await latency(folder, temporal, options.turns)}
            for workers in (1, 4):
                figures[f"{workers} workers"] = await throughput(folder / str(workers), temporal, workers, options)
    gain = figures["4 workers"]["turns_per_minute"] / figures["1 workers"]["turns_per_minute"]
    return figures | {"gain": round(gain, 2), "load_average": round(os.getloadavg()[0], 1)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=30, help="timed turns of each kind")
    parser.add_argument("--sessions", type=int, default=32)
    parser.add_argument("--wait", type=float, default=10, help="seconds that the agent waits in each turn")
    parser.add_argument("--seconds", type=float, default=60, help="the window in which turns are counted")
    options = parser.parse_args()
    if not temporal_program():
        print("Skipped: Temporal is missing. Run tests/real/install.sh.")
        return
    figures = asyncio.run(measure(options))
    for name, value in figures.items():
        print(f"{name}: {json.dumps(value)}")
    sys.exit(
        figures["gain"] < LEAST_GAIN or any(each["added_ms"] >= MOST_ADDED_MS for each in figures["turn"].values())
    )


if __name__ == "__main__":
    main()
