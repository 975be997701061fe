"""The search's speed at 10,000 and 100,000 memories, and the event loop's longest stall while they are imported.

Most of its time goes into embedding. Give it a folder to keep the home in, and a second run only searches.
"""

import asyncio
import gc
import itertools
import json
import os
import random
import statistics
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import aiohttp

from hub.app import running_hub
from hub.features.memory.search.service import SearchService
from hub.settings.home import Home

SIZES = (10_000, 100_000)
QUERIES = 200
TICK = 0.005
SPEAKERS = ("Ana", "Bo", "Chen", "Dara", "Eli")
VERBS = "fixed broke deployed reverted reviewed tested cached renamed migrated removed logged timed patched signed"
NOUNS = """build test server page query cache invoice login order queue index schema token report upload search cart
payment session worker backup alert email price stock export proxy theme locale coupon refund banner sitemap webhook"""
# As in real text, a few words are in a large share of the lines, and most are rare.
WORDS = [*NOUNS.split(), *map("".join, itertools.permutations(NOUNS.split(), 2)), *(f"e{n}" for n in range(20_000))]
SHARES = list(itertools.accumulate(1 / rank for rank in range(3, len(WORDS) + 3)))


def sentence(chance):
    first, second, third = chance.choices(WORDS, cum_weights=SHARES, k=3)
    return f"{chance.choice(VERBS.split())} the {first} {second} in {third}"


def write_lines(path, count):
    chance, start = random.Random(count), datetime(2025, 1, 1, tzinfo=UTC)
    with path.open("w") as file:
        for n in range(count):
            line = {"id": n, "conversation": n // 20, "speaker": chance.choice(SPEAKERS), "text": sentence(chance)}
            print(json.dumps(line | {"at": (start + timedelta(minutes=5 * n)).isoformat()}), file=file)


async def timed_import(home, path):
    """Seconds in all, and the longest stall by the clock and by the loop's own CPU time, which others' load spares."""
    command = [Path(sys.executable).with_name("nightdesk"), "memory", "import", path, "--bank", "speed"]
    env = os.environ | {"NIGHTDESK_HOME": str(home.root)}
    began, late, busy = time.perf_counter(), 0, 0
    process = await asyncio.create_subprocess_exec(*command, env=env, stdout=asyncio.subprocess.DEVNULL)
    while process.returncode is None:
        wall, cpu = time.perf_counter(), time.thread_time()
        await asyncio.sleep(TICK)
        late, busy = max(late, time.perf_counter() - wall - TICK), max(busy, time.thread_time() - cpu)
    if process.returncode:
        sys.exit("The import failed.")
    return time.perf_counter() - began, late, busy


async def timed_searches(hub):
    chance, times = random.Random(0), []
    headers = {"Authorization": f"Bearer {hub.token}"}
    async with aiohttp.ClientSession(hub.server.url, headers=headers, raise_for_status=True) as session:
        for _ in range(QUERIES + 1):
            query = f"{chance.choice(['Who', 'When has Ana', 'Has Chen in March 2025'])} {sentence(chance)}?"
            began = time.perf_counter()
            async with session.post("/api/v1/memory/search", json={"bank": "speed", "query": query}) as response:
                await response.read()
            times.append(time.perf_counter() - began)
    # The first may have started the embedder.
    return statistics.median(times[1:]), statistics.quantiles(times[1:], n=20)[-1]


async def main(folder):
    for size in SIZES:
        home = Home(folder / str(size))
        home.root.mkdir(parents=True, exist_ok=True)
        home.config.write_text('[server]\nlisten = "127.0.0.1:0"\n')
        lines = home.root / "lines.jsonl"
        async with running_hub(home) as hub:
            # As `nightdesk up` does.
            gc.freeze()
            if not lines.exists():
                write_lines(lines, size)
                seconds, late, busy = await timed_import(home, lines)
                stall = f"{late * 1e3:.0f} ms ({busy * 1e3:.0f} ms of CPU)"
                print(f"{size:>7,}  import {seconds:.0f} s, longest stall {stall}", flush=True)
            median, p95 = await timed_searches(hub)
            how = "keywords alone" if hub.provided(SearchService).vectors.problem else "with vectors"
            print(f"{size:>7,}  search p50 {median * 1e3:.0f} ms, p95 {p95 * 1e3:.0f} ms ({how})", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(sys.argv[1] if sys.argv[1:] else scratch).resolve()))
