"""Writes homes/0.1.0-waiting.tar.gz: a job of each kind that has run once, and a waiting turn of each kind.

It runs under release 0.1.0, which is commit 19898b7, and that commit's test kit. It never replaces the home.

    mkdir /tmp/released && git archive 19898b7 | tar -x -C /tmp/released
    PYTHONPATH=/tmp/released .venv/bin/python tests/promises/make_waiting_home.py
"""

import asyncio
import json
import shutil
import tarfile
from pathlib import Path

from hub.testing import SkippingClock, until
from tests.kit.campaigns import Watched, does, makes, on, plan
from tests.kit.hub import Office, settled
from tests.kit.pulls import on_github
from tests.kit.repos import git, write
from tests.kit.scripts import script
from tests.promises.make_home import MADE_IN

ARCHIVE = Path(__file__).with_name("homes") / "0.1.0-waiting.tar.gz"
FILES = {
    "stock.txt": "full\n",
    "proof.toml": '[[check]]\nrun = "grep -q full stock.txt"\n',
    "TASK.md": plan(makes("Nightly")),
}
JOBS = {
    "prompt-job": '!cron add "every 1h" --quiet count the crates',
    "verify-job": '!cron add "every 1h" !verify',
    "campaign-job": '!cron add "every 1h" !campaign start TASK.md',
    "heartbeat": "!heartbeat on --every 1h --time 1h --turns 9",
    "nudge": "!nudge --idle 1h --turns 5 tidy the stock",
    "watch": '!watch run "cat sign.txt" --output --every 1h --time 8h greet the customers',
}
"""By the name of the chat that each is made in."""


def writes(name, text):
    return script({"write": name, "text": text}, {"say": f"Wrote {name}."})


async def save_work(office):
    """Each of these chats gets a checkout with saved work, and two get a pull request."""
    for name in ("prompt", "verify", "sync", "publish", "fix"):
        await office.chat(name).ask(writes(f"{name}.txt", "saved\n"))
    await office.chat("conflict").ask(writes("stock.txt", "full of ours\n"))
    assert "#1" in await office.chat("fix").ask("!pr")
    assert "#2" in await office.chat("conflict").ask("!pr")


async def run_each_job_once(office, clock):
    for name in ("watch", "clearance"):
        await office.chat(name).ask("!workspace yard")
    for name, command in JOBS.items():
        await office.chat(name).ask(command)
    await office.chat("heartbeat").ask("!heartbeat add look at the roof")
    await office.chat("heartbeat").ask("!heartbeat add look at the door")
    await until(lambda: office.sql("SELECT 1 FROM jobs WHERE state LIKE '%digest%'"))
    clock.skip(3600)
    # Two runs are the heartbeat's, one for each item.
    ended = "SELECT 1 FROM job_runs WHERE status != 'running'"
    await until(lambda: len(office.sql(ended)) == len(JOBS) + 1, 180, lambda: office.sql("SELECT * FROM job_runs"))
    await settled()


async def leave_turns_waiting(office, hub, github, clock):
    github.push("main", {"stock.txt": "full of theirs\n"})
    git(office.shop, "pull", "--quiet", "--ff-only", "origin", "main")
    offer = await office.chat("conflict").wait_for("now conflicts")

    # A gate waits only if the queue is held while the agent works on its phase.
    held = office.folder / "held"
    office.rules(on("Gated", {"wait_for": str(held)}, {"write": "gated.txt"}))
    await Watched.start(office, plan(makes("Gated")), "gate")
    await until(lambda: any("## Gated" in prompt for prompt in office.prompts))
    hub.queue.hold()
    held.touch()
    await until(lambda: office.sql("SELECT 1 FROM turns WHERE kind = 'phase gate' AND status = 'queued'"))

    clock.skip(3600)
    await office.chat("conflict").click(offer, "Sync")
    github.comment(1, "maya", "Add a label")
    for name, text in {
        "prompt": "what is saved?",
        "verify": "!verify",
        "sync": "!sync",
        "publish": "!pr Stock the shelves",
        "visit": f"!verify #{github.propose({'stock.txt': 'none'})}",
        "plan": "!campaign paint the shed",
        "clearance": '!watch run "test -f sign.txt" --until 0 --time 8h read the sign',
    }.items():
        await office.chat(name).say(text)
    await wait_for_kinds(office, 15)
    await office.api("POST", "memory/passes", {"bank": "person:1", "kind": "notes"})
    await wait_for_kinds(office, 16)


async def wait_for_kinds(office, count):
    waiting = "SELECT DISTINCT kind FROM turns WHERE status = 'queued'"
    await until(lambda: len(office.sql(waiting)) == count, describe=lambda: office.sql(waiting))


async def make():
    shutil.rmtree(MADE_IN, ignore_errors=True)
    office = Office(MADE_IN)
    clock = SkippingClock()
    write(MADE_IN / "yard", {"sign.txt": "closed"})
    office.settings["workspaces"]["yard"] = {"path": MADE_IN / "yard", "mode": "trusted"}
    shutil.copy(office.agent["command"][1], MADE_IN / "agent.py")
    office.agent["command"][:2] = ["python3", MADE_IN / "agent.py"]
    office.rules(
        does("Nightly"),
        ("count the crates$", [{"say": "There are 4 crates."}]),
        ("look at the (roof|door)$", [{"say": "HEARTBEAT_KEEP"}]),
        ("tidy the stock$", [{"write": "stock.txt", "text": "none\n"}, {"say": "GOAL_MET"}]),
    )
    async with on_github(office, FILES) as github, office.running(clock) as hub:
        await save_work(office)
        await run_each_job_once(office, clock)
        await leave_turns_waiting(office, hub, github, clock)

    (MADE_IN / "said.json").write_text(json.dumps({"at": clock.now().isoformat(), "pulls": list_pulls(github)}))
    github.remote.rename(MADE_IN / "github.git")
    for folder in (MADE_IN / "elsewhere", office.home.caches, office.home.log.parent, MADE_IN / "github.git/hooks"):
        shutil.rmtree(folder, ignore_errors=True)
    for name in ("agent.py", "agent.log", "held"):
        (MADE_IN / name).unlink()
    with tarfile.open(ARCHIVE, "x:gz") as archive:
        archive.add(MADE_IN, ".", filter=lambda entry: entry.replace(uid=0, gid=0, uname="", gname="", deep=False))
    shutil.rmtree(MADE_IN)


def list_pulls(github):
    """Without the fake's cache of merges, which JSON cannot hold."""
    return [{key: pull[key] for key in pull if key != "merges"} for pull in github.pulls.values()]


if __name__ == "__main__" and not ARCHIVE.exists():
    asyncio.run(make())
