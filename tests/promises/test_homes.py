"""Data keeps opening: each home that a release wrote is whole here, and its work goes on."""

import json
import shutil
import tarfile
from datetime import UTC, datetime
from pathlib import Path

import pytest

from hub.app import running_hub
from hub.testing import SkippingClock
from tests.kit.campaigns import Watched, does
from tests.kit.repos import git
from tests.kit.scripts import AGENT_COMMAND
from tests.promises.make_home import HOMES, MADE_IN, THIS_HOME, read, tables

pytestmark = pytest.mark.sqlite


def unpack(archive, office):
    with tarfile.open(archive) as opened:
        opened.extractall(office.folder, filter="tar")
    shutil.copy(AGENT_COMMAND[1], office.folder / "agent.py")
    old, new = bytes(MADE_IN), bytes(office.folder)
    for file in filter(Path.is_file, office.folder.rglob("*")):
        if old in (content := file.read_bytes()) and b"\0" not in content:
            file.write_bytes(content.replace(old, new))
    office.sql(f"UPDATE banks SET owner = replace(owner, '{MADE_IN}', '{office.folder}')")
    return json.loads((office.folder / "said.json").read_text())


def trimmed(now, then):
    """What is said now, without the fields and entries that have been added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: trimmed(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list):
        return [old if any(trimmed(each, old) == old for each in now) else now for old in then]
    return now


@pytest.mark.parametrize("archive", sorted(HOMES.glob("*[0-9].tar.gz")), ids=lambda path: path.name)
async def test_a_released_home_opens_whole_and_goes_on(office, archive):
    said, clock = unpack(archive, office), SkippingClock()
    clock.skip((datetime.fromisoformat(said["at"]) - datetime.now(UTC)).total_seconds())
    async with running_hub(office.home, clock) as hub:
        for path, then in said["answers"].items():
            assert trimmed(await read(office, path), then) == then, path
        assert trimmed(await office.chat().messages(), said["messages"]) == said["messages"]
        files = [file for message in said["messages"] for file in message["files"]]
        assert (await hub.blobs.get(files[0]["blob"])).startswith(b"\x89PNG")

        assert await office.chat("late").answer(said["waiting"]) == "echo: asked just before the end"
        assert "Ash" in await office.chat().ask("!diff")
        assert "zinc" in await office.chat().ask("!recall staging database")
        assert "latin1" in await office.chat().ask("!recall exporter")

        office.rules(does("Two"))
        campaign = Watched(office, said["campaign"], "night")
        await campaign.press("Retry")
        ended = await campaign.once(lambda seen: seen["ended_at"])
        assert ended["status"] == "completed"
        branch = f"refs/heads/{ended['branch']}"
        assert {"one.txt", "two.txt"} <= set(git(office.folder / "tools", "ls-tree", "--name-only", branch).split())
    assert (await office.command("security", "audit", "--verify"))[0] == 0
    now = tables(office.home.database)
    assert {name: count for name, count in said["tables"].items() if now.get(name, count) < count} == {}


def test_this_version_has_left_a_home():
    assert THIS_HOME.exists(), "Run `make promises`."
