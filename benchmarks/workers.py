"""What workers add to a turn, how throughput grows with them, and whether a long queue drains.

The hub, the workers and Temporal's development server are real processes on this machine. The agent is scripted.
"""

import argparse
import asyncio
import json
import os
import statistics
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from datetime import UTC, datetime
from pathlib import Path

import psutil

from tests.kit.hub import Office
from tests.kit.repos import git, make_repo
from tests.kit.workers import TemporalServer, crew_of, running_temporal, temporal_program

MOST_ADDED_MS = 50
"""For a warm turn, whether it only talks or edits a file."""
LEAST_GAIN = 3.5
CAPACITY = 4
LONGEST_WAIT = 1800
PARTS = ("turn", "throughput", "backlog")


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
    async with asyncio.timeout(LONGEST_WAIT):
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
    kinds = {"talks": ("a", "Hello"), "edits": ("a", "Edit"), "starts a session": ("new{}", "Hello")}
    figures = {}
    async with crew_of(remote, temporal) as crew, local.process(), remote.process():
        await crew.hire("worker")
        for office in (local, remote):
            await turn_ms(office, "a", "Hello")
        for kind, (chat, text) in kinds.items():
            pairs = [
                [await turn_ms(office, chat.format(number), text) for office in (local, remote)]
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


async def backlog(folder: Path, temporal: TemporalServer, checkouts: int) -> dict:
    """Every checkout is queued in Temporal before four workers start. Each turn must run once, and save its edit."""
    office = office_in(folder, ("Edit$", [{"write": "a.txt", "text": "edited"}]))
    async with crew_of(office, temporal, lease="30s") as crew, office.process():
        for number in range(checkouts):
            await office.chat(f"chat{number}").say("Edit")
        async with asyncio.timeout(LONGEST_WAIT):
            while (await office.api("GET", "workers"))[1]["waiting"] < checkouts:
                await asyncio.sleep(0.5)
        began = time.monotonic()
        few_warm = {"scripted": office.agent | {"max_turns": CAPACITY}}
        await crew.hire(*(f"worker{number}" for number in range(4)), capacity=CAPACITY, agents=few_warm)
        async with asyncio.timeout(LONGEST_WAIT):
            while office.sql("SELECT 1 FROM turns WHERE finished_at IS NULL"):
                await asyncio.sleep(1)
        # A turn that failed has no branch, and must lower the count.
        branches = git(office.shop, "for-each-ref", "--format=%(refname)", "refs/heads/nightdesk/").split()
        return {
            "finished": len(completed(office)),
            "prompts": len(office.prompts),
            "saved": sum(git(office.shop, "show", f"{branch}:a.txt") == "edited" for branch in branches),
            "by_worker": dict(office.sql("SELECT worker, count(*) FROM checkouts GROUP BY worker")),
            "seconds": round(time.monotonic() - began),
        }


async def measure(options: argparse.Namespace) -> bool:
    """Prints each part's figures, and returns whether all are within their limits."""
    passed = []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        async with running_temporal((folder := Path(name)) / "temporal") as temporal:
            if "turn" in options.parts:
                turn = show("turn", await latency(folder, temporal, options.turns))
                passed.append(all(turn[kind]["added_ms"] < MOST_ADDED_MS for kind in ("talks", "edits")))
            if "throughput" in options.parts:
                one = show("1 worker", await throughput(folder / "1", temporal, 1, options))
                four = show("4 workers", await throughput(folder / "4", temporal, 4, options))
                passed.append(show("gain", round(four["turns_per_minute"] / one["turns_per_minute"], 2)) >= LEAST_GAIN)
            if "backlog" in options.parts:
                queued = show("backlog", await backlog(folder / "backlog", temporal, options.checkouts))
                passed.append(queued["finished"] == queued["prompts"] == queued["saved"] == options.checkouts)
    show("load_average", round(os.getloadavg()[0], 1))
    return all(passed)


def show(name, figures):
    print(f"{name}: {json.dumps(figures)}", flush=True)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=30, help="timed turns of each kind")
    parser.add_argument("--sessions", type=int, default=32)
    parser.add_argument("--wait", type=float, default=10, help="seconds that the agent waits in each turn")
    parser.add_argument("--seconds", type=float, default=60, help="the window in which turns are counted")
    parser.add_argument("--checkouts", type=int, default=200, help="how many are queued at once")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    if not temporal_program():
        print("Skipped: Temporal is missing. Run tests/real/install.sh.")
        return
    sys.exit(not asyncio.run(measure(options)))


if __name__ == "__main__":
    main()
