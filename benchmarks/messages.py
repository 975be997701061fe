"""What the hub itself costs for a message, on a loopback Telegram with an agent that answers at once.

It runs with an empty memory and keywords alone, then with vector recall and 10,000 memories in the workspace's bank.
CPU and memory cover the hub's whole process tree.
"""

import asyncio
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.search_speed import sentence, write_lines
from tests.fakes.telegram import FakeTelegram
from tests.kit.hub import NIGHTDESK, Office

MEMORIES = 10_000
IN_A_ROW, GAP = 20, 2.5
AT_ONCE = 100
DEFERRED = 32
"""Seconds in which the hub does what it has put off, such as recording turns. That CPU counts too."""


class Meter:
    def __init__(self, process):
        self._root = psutil.Process(process.pid)

    def _tree(self):
        return [self._root, *self._root.children(recursive=True)]

    def cpu(self):
        return sum(sum(each.cpu_times()[:4]) for each in self._tree())

    def mib(self):
        return sum(each.memory_info().rss for each in self._tree()) / 2**20


async def answer_time(telegram, text, user=None):
    began, said = time.perf_counter(), await telegram.direct(text, user)
    while not any(text in shown.text for shown in telegram.replies(said)):
        await asyncio.sleep(0.1 if user else 0.001)
    return time.perf_counter() - began


async def measure(folder, with_memories):
    office, chance, people = Office(folder), random.Random(0), range(5000, 5000 + AT_ONCE)
    office.agent |= {"shared": True, "max_turns": AT_ONCE}
    async with FakeTelegram() as telegram:
        office.settings["channels"]["telegram"] = telegram.settings() | {"allow": [telegram.user, *people]}
        if with_memories:
            office.settings["memory"]["embeddings"] = "auto"
            office.write_settings()
            write_lines(lines := folder / "lines.jsonl", MEMORIES)
            # Not through the office, whose bare environment could not download the model.
            command = ["env", f"NIGHTDESK_HOME={office.home.root}", NIGHTDESK, "memory", "import", lines]
            subprocess.run([*command, "--bank", "shop"], check=True, stdout=subprocess.DEVNULL)
        began = time.perf_counter()
        async with office.process() as process:
            await answer_time(telegram, "Who fixed the build?")
            figures, meter = {"start to first answer, s": time.perf_counter() - began}, Meter(process)
            await asyncio.sleep(DEFERRED)
            figures["memory at idle, MiB"], before, times = meter.mib(), meter.cpu(), []
            for _ in range(IN_A_ROW):
                times.append(await answer_time(telegram, f"Who {sentence(chance)}?"))
                await asyncio.sleep(GAP)
            await asyncio.sleep(DEFERRED)
            figures["message to answer, median ms"] = statistics.median(times) * 1e3
            figures["CPU for a message, ms"], before = (meter.cpu() - before) / IN_A_ROW * 1e3, meter.cpu()
            await asyncio.gather(*(answer_time(telegram, f"Who {sentence(chance)}?", str(each)) for each in people))
            await asyncio.sleep(DEFERRED)
            figures[f"CPU for {AT_ONCE} new chats at once, s"] = meter.cpu() - before
            figures["prompts with a recalled memory"] = sum("Recalled" in prompt for prompt in office.prompts)
    return figures


def start_up(*command):
    times = []
    for _ in range(21):
        began = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


async def main(folder):
    ours, bare = start_up(NIGHTDESK, "--help"), start_up(sys.executable, "-c", "import asyncio")
    print(f"nightdesk --help: {ours * 1e3:.0f} ms, {ours / bare:.1f} times `import asyncio`", flush=True)
    empty, full = await measure(folder / "empty", False), await measure(folder / "full", True)
    print(f"{'':36}{'empty':>10}{f'{MEMORIES:,}':>10}")
    for name in empty:
        print(f"{name:36}{empty[name]:>10.1f}{full[name]:>10.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch).resolve()))
