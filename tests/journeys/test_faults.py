"""What goes wrong with the machine: each is said plainly, and afterwards nothing is missing."""

import asyncio
import errno
import os
import shutil
import signal
import subprocess
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from unittest.mock import AsyncMock

import psutil
import pytest

from hub.features.memory.search.fulltext_sql import TABLE
from hub.features.memory.search.standalone import standalone
from hub.ops.retention import Retention
from hub.proof.browser import open_browser
from hub.proof.errors import Blocked
from hub.store.models import InboxRow, Turn
from hub.testing import Fault, SkippingClock, until
from tests.fakes.slack import FakeSlack
from tests.hub.proof.kit import APP, judge, page, processes_in, shell_in
from tests.kit.chaos import Thread, all_platforms
from tests.kit.hub import NIGHTDESK, hurried, settled
from tests.kit.needs import missing
from tests.kit.scripts import script

APART = ("unshare", "--map-root-user", "--mount")
ON_A_SMALL_DISK = 'cd "$NIGHTDESK_HOME" && mount -t tmpfs -o size=16m small "$PWD" && cp --no-dereference ./* "$PWD"'


@pytest.mark.sqlite
async def test_a_full_disk_is_named_and_all_goes_on_once_there_is_room(office):
    if not shutil.which(APART[0]) or subprocess.run([*APART, "true"]).returncode:
        missing("A small disk is made with `unshare`. Run this on Linux, with user namespaces allowed.")
    office.agent["shared"] = True
    async with all_platforms(office) as platforms:
        office.write_settings()
        env = {"PATH": os.environ["PATH"], "HOME": str(office.folder), "NIGHTDESK_HOME": str(office.home.root)}
        with (office.folder / "up.log").open("wb") as log:
            command = (*APART, "sh", "-c", f'{ON_A_SMALL_DISK} && cd / && exec "$0" up', NIGHTDESK)
            hub = await asyncio.create_subprocess_exec(*command, env=env, stdout=log, stderr=log)
        try:
            await until(lambda: "Dashboard" in office.output, describe=lambda: office.output)
            threads = [Thread(platform, 0) for platform in platforms]
            for thread in threads:
                await thread.ask(0, {"say": "Begun. "}, {"wait_for": "go"})
                await thread.platform.wait_for(thread.root, "Begun.")

            with (
                suppress(OSError),
                (filler := Path(f"/proc/{hub.pid}/root{office.home.root}/filler")).open("wb") as file,
            ):
                file.write(bytes(17 * 2**20))
            (office.shop / "go").touch()
            threads += [Thread(platform, 0) for platform in platforms]
            for thread in threads:
                await thread.ask(1)
            await until(lambda: "is full" in office.output, describe=lambda: office.output)

            filler.unlink()
            await until(lambda: not any(thread.faults for thread in threads), describe=lambda: threads)
        finally:
            with suppress(ProcessLookupError):
                hub.kill()
            await hub.wait()
    assert len(office.prompts) == 9
    assert "Traceback" not in office.output


@pytest.mark.parametrize("connected", [FakeSlack], indirect=True)
async def test_a_file_for_which_there_is_no_room_waits_with_its_message(office, connected, monkeypatch):
    """The database may still have room in its own files."""
    async with office.running() as hub:
        with monkeypatch.context() as patch:
            patch.setattr(hub.blobs, "put", AsyncMock(side_effect=OSError(errno.ENOSPC, "No space left on device")))
            said = await connected.mention("read this", files=[("notes.txt", b"Notes")])
            await connected.wait_for(said, "disk is full. This message is kept")
        await connected.wait_for(said, "echo: read this")
    assert "notes.txt" in office.prompts[0]


@pytest.mark.sqlite
@pytest.mark.parametrize("blocks", ["id > 10", "true"], ids=["leaves", "root"])
async def test_a_corrupt_full_text_index_is_rebuilt(office, blocks, caplog):
    chat = office.chat()
    async with office.running():
        await chat.ask("!remember the kettle is blue")
    office.sql(damage := f"UPDATE {TABLE}_data SET block = x'ffffffffffffffff' WHERE {blocks}")
    async with office.running():
        assert await chat.ask("which kettle?") == "echo: which kettle?"

        async def recalled():
            return "the kettle is blue" in await chat.ask("!recall kettle")

        await until(recalled)
    assert "index is damaged, and is being rebuilt" in caplog.text
    assert "Traceback" not in caplog.text

    office.sql(damage)
    async with standalone(office.home) as call:
        assert "kettle is blue" in str(await call("search", {"bank": "person:1", "query": "blue"}))


class SettableClock(SkippingClock):
    error = timedelta()

    def now(self):
        return super().now() + self.error


@pytest.mark.parametrize("days", [400, -400])
async def test_a_clock_that_jumps_cuts_no_turn_short_and_loses_no_message(office, days, caplog):
    clock = SettableClock()
    office.agent["shared"] = True
    async with all_platforms(office) as platforms:
        threads = [Thread(platform, 0) for platform in platforms]
        async with office.running(clock) as hub:
            for thread in threads:
                await thread.ask(0, {"wait_for": "go"})
            await office.prompted(3)
            clock.error = timedelta(days)
            clock.skip(61)
            (office.shop / "go").touch()
            await until(lambda: not any(thread.faults for thread in threads), describe=lambda: threads)
            for thread in threads:
                thread.platform.faults.append(Fault.LOST_ANSWER)
                await thread.ask(1)
            await until(lambda: not any(thread.faults for thread in threads), describe=lambda: threads)
            await settled()
            await hub.provided(Retention).sweep()
            assert await InboxRow.all().count() == await Turn.filter(answer__startswith="answer").count() == 6
        threads += [Thread(platform, 0) for platform in platforms]
        for thread in threads:
            await thread.ask(2)
        async with office.running(clock):
            await until(lambda: not any(thread.faults for thread in threads), describe=lambda: threads)
            await settled()
        assert not any(thread.faults for thread in threads)
    assert "The machine's clock was set" in caplog.text


async def test_a_hung_agent_is_shown_as_silent_then_ended_and_its_session_goes_on(office):
    clock, chat = SkippingClock(), office.chat()
    office.settings["budget"] = {"turn_time": "20m"}
    async with office.running(clock):
        hung = await chat.say(script({"say": "Begun."}, {"sleep": 600}))
        await chat.wait_for("Begun.")
        agent = psutil.Process(office.requests()[0]["pid"])
        agent.send_signal(signal.SIGSTOP)
        queued = await chat.say("next")
        clock.skip(6 * 60)
        await chat.wait_for("no news for 6m")
        clock.skip(15 * 60)
        async with hurried(clock, 5):
            await chat.wait_for("reached its time limit of 20m")
        assert (await chat.answer(hung)).startswith("Begun.")
        assert await chat.answer(queued) == "echo: next"
        assert not agent.is_running()


async def test_a_hung_browser_blocks_the_verdict_and_is_ended(tmp_path, monkeypatch):
    monkeypatch.setattr("hub.proof.page_inspection.RESPONSE_TIMEOUT", 0.5)
    folder = tmp_path / "chromium"
    try:
        async with open_browser(shell_in(tmp_path), folder, None) as browser:
            frozen = processes_in(folder)
            for process in frozen:
                process.suspend()
            report = await judge(tmp_path, browser, APP, {"index.html": page("<p>Boats</p>")})
    except Blocked as blocked:
        missing(str(blocked))
    assert report.verdict == "blocked"
    assert "it stopped answering. Run the gate again." in report.problems[0].detail
    assert frozen and not processes_in(folder)
