"""Writes homes/VERSION.tar.gz: a home after a day's use, and what this version says of it. It never replaces one."""

import asyncio
import json
import shutil
import sqlite3
import tarfile
from contextlib import closing
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from hub.testing import until
from tests.kit.campaigns import Watched, does, makes, plan
from tests.kit.hub import Office, settled
from tests.kit.repos import make_repo
from tests.kit.scripts import script

HOMES = Path(__file__).with_name("homes")
THIS_HOME = HOMES / f"{version('nightdesk')}.tar.gz"
MADE_IN = Path("/tmp/nightdesk-home")
"""A fixed place, as a home holds paths. A test moves them to where it has unpacked it."""
_PAGE = "<!doctype html><title>Shop</title><h1>Shop</h1><ul><li>Oak</li><li>Elm</li>{}</ul>\n"
_PROOF = '[app]\nstart = "python3 -m http.server $PORT --bind 127.0.0.1"\nroutes = ["/"]\n'
_SKILL = {"name": "release", "description": "Cut a release", "body": "Tag, then upload."}
_BANK = "memory/banks/shop"
_READ = ("rules", "jobs", "webhooks", "people", "audit", "memory/banks", "sessions", "campaigns")


def tables(database):
    """The number of rows in each, but for the index, which may be rebuilt."""
    with closing(sqlite3.connect(database)) as opened:
        names = [name for (name,) in opened.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        kept = [name for name in names if not name.startswith(("memory_terms", "sqlite_"))]
        return {name: opened.execute(f'SELECT count(*) FROM "{name}"').fetchone()[0] for name in kept}


async def read(office, path):
    """With no port in it, as that changes at each start, and no verdict's wording, which a version may improve."""
    answer = json.loads(json.dumps(await _must(office, "GET", path)).replace(office.url, ""))
    if "verdicts" in answer:
        answer["verdicts"] = [{"id": each["id"], "verdict": each["verdict"]} for each in answer["verdicts"]]
    return answer


async def _must(office, method, path, body=None):
    status, answer = await office.api(method, path, body)
    assert status == 200, (path, answer)
    return answer


async def _a_days_use(office):
    chat = office.chat()
    ash = script({"write": "index.html", "text": _PAGE.format("<li>Ash</li>")}, {"say": "Added the ash."})
    assert "Added the ash." in await chat.ask(f"add a tree {ash}")
    sent = await chat.say(script({"ask": "make deploy"}))
    await chat.click(await chat.wait_for("!approve"), "Always allow")
    await chat.answer(sent)
    for command in (
        "!remember --shared staging database = zinc",
        "!lesson run the frontend check before saying done",
        '!cron add "0 9 1 1 *" summarise the year',
        "!heartbeat add look at the nightly build",
    ):
        await chat.ask(command)
    line = {"id": "m1", "conversation": "c", "speaker": "ops", "text": "The exporter writes latin1", "at": "2026-01-02"}
    await _must(office, "POST", "memory/import", {"bank": "shop", "lines": [line]})
    await _must(office, "PUT", f"{_BANK}/skills/release", _SKILL)
    await chat.ask("!webhook add ci bearer Look at it.")
    office.rules(does("One"))
    wish = {"plan": plan(makes("One"), makes("Two"), attempts=1), "to": "web:night", "workspace": "tools"}
    parked = Watched(office, (await _must(office, "POST", "campaigns", wish))["id"], "night")
    assert (await parked.rests())["status"] == "parked"
    await settled()
    return parked.id


async def _make():
    shutil.rmtree(MADE_IN, ignore_errors=True)
    office = Office(MADE_IN)
    make_repo(office.shop, {"index.html": _PAGE.format(""), "proof.toml": _PROOF})
    office.settings["workspaces"]["tools"] = {"path": make_repo(MADE_IN / "tools")}
    (agent := MADE_IN / "agent.py").write_bytes(Path(office.agent["command"][1]).read_bytes())
    office.agent["command"][:2] = ["python3", agent]
    async with office.running() as hub:
        campaign = await _a_days_use(office)
        paths = [*_READ, f"campaigns/{campaign}", *(f"{_BANK}/{each}" for each in ("memories", "lessons", "skills"))]
        answers = {path: await read(office, path) for path in paths}
        messages = await office.chat().messages()
        hub.queue.hold()
        waiting = await office.chat("late").say("asked just before the end")
        await until(lambda: office.sql("SELECT 1 FROM turns WHERE status = 'queued'"))
    said = {"at": datetime.now(UTC).isoformat(), "campaign": campaign, "waiting": waiting, "messages": messages}
    said |= {"tables": tables(office.home.database), "answers": answers}
    for leftover in (agent, office.folder / "agent.log", office.home.caches, office.home.log.parent):
        shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink(missing_ok=True)
    (MADE_IN / "said.json").write_text(json.dumps(said, indent=1))
    with tarfile.open(THIS_HOME, "x:gz") as archive:
        archive.add(MADE_IN, ".", filter=lambda entry: entry.replace(uid=0, gid=0, uname="", gname="", deep=False))
    shutil.rmtree(MADE_IN)


if __name__ == "__main__" and not THIS_HOME.exists():
    asyncio.run(_make())
