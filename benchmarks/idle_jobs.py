"""What stored jobs cost a hub that has nothing to do: `python benchmarks/idle_jobs.py [--jobs N] [--seconds S]`."""

import argparse
import asyncio
import json
import os
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil

from hub.app import running_hub
from hub.core.address import Address
from hub.schedule.engine.jobs import Maker
from hub.schedule.requests import NewCron
from hub.settings.home import Home
from hub.store.transactions import atomic

TARGET = 1
"""Per cent of one core."""
SETTINGS = """
timezone = "UTC"
server.listen = "127.0.0.1:0"
memory.embeddings = "off"
agents.idle.command = ["false"]
"""


async def fill(home: Home, count: int) -> None:
    """Jobs of each kind of schedule, none of which falls due within the hour."""
    hour = (datetime.now(UTC) + timedelta(hours=3)).hour
    async with running_hub(home) as hub:

        @atomic
        async def add_all() -> None:
            for number in range(count):
                schedule = (f"{number % 60} {hour} * * *", f"every {120 + number}m", f"in {120 + number}m")[number % 3]
                maker = Maker(await hub.operator(f"bench:{number}", Address("terminal", f"chat{number % 500}")))
                await hub.schedules.desk.cron.add(maker, NewCron(schedule=schedule, prompt="Look around."))

        await add_all()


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=10_000)
    parser.add_argument("--seconds", type=float, default=30)
    options = parser.parse_args()
    empty, full = (asyncio.run(measure(count, options.seconds)) for count in (0, options.jobs))
    added = round(full["cpu_percent"] - empty["cpu_percent"], 1)
    print(json.dumps({"empty": empty, "full": full, "added_cpu_percent": added}))
    sys.exit(added >= TARGET)


if __name__ == "__main__":
    main()
