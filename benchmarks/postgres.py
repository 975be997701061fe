"""SQLite beside a private PostgreSQL: a commit's time, and recall by keywords on LoCoMo.

python -m benchmarks.postgres [LOCOMO_DIR] [--conversations N]
"""

import argparse
import asyncio
import os
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import pytest

from benchmarks.recall import read_original, read_prepared, report
from hub.features.memory.search.lines import batches
from hub.features.memory.search.standalone import standalone
from hub.store.models import Person
from tests.kit.hub import Office
from tests.kit.postgres import Postgres


async def timed(calls):
    """Their results, and the median time in milliseconds."""
    results, times = [], []
    for call in calls:
        began = time.perf_counter()
        results.append(await call)
        times.append((time.perf_counter() - began) * 1000)
    return results, statistics.median(times or [0])


async def measure(name, url, banks, questions):
    with tempfile.TemporaryDirectory() as folder:
        office = Office(folder)
        office.settings["store"] = {"url": url} if url else {}
        office.write_settings()
        async with standalone(office.home) as call:
            people, write = await timed(Person.create(name="Ada") for _ in range(300))
            _, read = await timed(Person.get(id=person.id) for person in people)
            began = time.perf_counter()
            for bank, turns in banks.items():
                for batch in batches(turns):
                    await call("import", {"bank": bank, "lines": batch})
            seconds = time.perf_counter() - began
            asked = (call("search", {"bank": each["bank"], "query": each["question"]}) for each in questions)
            answers, search = await timed(asked)
    print(
        f"{name}: a commit {write:.2f} ms, a read {read:.2f} ms, the import {seconds:.1f} s, a search {search:.1f} ms"
    )
    return [[hit["id"] for hit in answer["results"]] for answer in answers]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=os.environ.get("LOCOMO_DIR"))
    parser.add_argument("--conversations", type=int, default=10)
    given, banks, turns, questions = parser.parse_args(), defaultdict(list), [], []
    if given.folder:
        turns, questions = (read_prepared if (given.folder / "turns.jsonl").exists() else read_original)(given.folder)
    for turn in turns:
        banks[turn["id"].partition("/")[0]].append(turn)
    banks = dict(list(banks.items())[: given.conversations])
    questions = [each for each in questions if each["bank"] in banks]
    with Postgres(fsync=True) as server:
        urls = {"SQLite": None, "PostgreSQL": server.database()}
        found = {name: asyncio.run(measure(name, url, banks, questions)) for name, url in urls.items()}
    print(f"Load average {os.getloadavg()[0]:.1f}")
    if questions:
        print(f"{'Recall':<26}{'@5':>8}{'@10':>8}{'@10, tuned on':>16}{'@10, held out':>16}")
        for name, ids in found.items():
            report(name, questions, ids)
        same = sum(one == other for one, other in zip(*found.values(), strict=True))
        print(f"The same ten results, in the same order, for {same} of {len(questions)} questions")


if __name__ == "__main__":
    try:
        main()
    except pytest.skip.Exception as missing:
        print(f"Skipped: {missing}")
