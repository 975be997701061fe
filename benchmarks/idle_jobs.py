"""What stored jobs cost a hub that has nothing to do: `python benchmarks/idle_jobs.py [--jobs N] [--seconds S]`."""

import argparse
import asyncio
import json
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil

from hub.app import running_hub
from hub.core.address import Address
from hub.features.schedules.models import Job
from hub.features.schedules.requests import NewCron
from hub.features.schedules.scheduling.jobs import JobAuthor
from hub.features.schedules.service import ScheduleService
from hub.settings.home import Home

TARGET = 1
"""Per cent of one core."""
SETTINGS = """
timezone = "UTC"
server.listen = "127.0.0.1:0"
memory.embeddings = "off"
agents.idle.command = ["false"]
"""


async def fill(home: Home, count: int) -> None:
    """Copies of three jobs that the hub made, each with a time of its own, and none due within the hour."""
    hour = (datetime.now(UTC) + timedelta(hours=3)).hour
    async with running_hub(home) as hub:
        jobs = []
        for schedule in (f"0 {hour} * * *", "every 2h", "in 2h")[:count]:
            author = JobAuthor(await hub.operator(schedule, Address("terminal", "main")))
            jobs.append(
                (await hub.provided(ScheduleService).cron.add(author, NewCron(schedule=schedule, prompt="Look."))).job
            )
        for number in range(len(jobs), count):
            jobs.append(copy := jobs[number % 3].clone(pk=f"copy{number}"))
            copy.key, copy.next_at = copy.id, copy.next_at + timedelta(seconds=number)
        await Job.bulk_create(jobs[3:], batch_size=1000)


async def measure(count: int, seconds: float) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder))
        home.config.write_text(SETTINGS)
        await fill(home, count)
        hub = await asyncio.create_subprocess_exec(
            Path(sys.executable).with_name("nightdesk"),
            "up",
            env={"PATH": os.environ["PATH"], "HOME": folder, "NIGHTDESK_HOME": folder},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.DEVNULL,
        )
        try:
            async with asyncio.timeout(120):
                while not home.endpoint.exists():
                    await asyncio.sleep(0.1)
            await asyncio.sleep(5)
            process = psutil.Process(hub.pid)
            process.cpu_percent()
            await asyncio.sleep(seconds)
            return {"jobs": count, "cpu_percent": process.cpu_percent(), "rss_mb": process.memory_info().rss // 10**6}
        finally:
            hub.terminate()
            await hub.wait()


def measure_apart(count: int, seconds: float) -> dict[str, float]:
    return asyncio.run(measure(count, seconds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=10_000)
    parser.add_argument("--seconds", type=float, default=30)
    options = parser.parse_args()
    with ProcessPoolExecutor(2) as pool:
        empty, full = pool.map(measure_apart, (0, options.jobs), [options.seconds] * 2)
    added = round(full["cpu_percent"] - empty["cpu_percent"], 1)
    print(json.dumps({"empty": empty, "full": full, "added_cpu_percent": added}))
    sys.exit(added >= TARGET)


if __name__ == "__main__":
    main()
