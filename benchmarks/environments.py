"""Measures how soon a thread and the gate have their packages, and what a turn costs in a large repository.

The packages are @mui/icons-material from npm. The agent is the scripted one, in the sandbox.
"""

import argparse
import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from hub.execution.runner.checkouts import Checkout
from hub.execution.runner.verification import VerifyRequest
from hub.proof.checks import parse_proof
from tests.kit.hub import Office
from tests.kit.repos import git, make_repo, write
from tests.kit.scripts import AGENT_COMMAND, script

ROUNDS = 3
MOST_SECONDS = 3
MOST_SHARE = 0.05
PROJECT = {
    "package.json": '{"private": true, "dependencies": {"@mui/icons-material": "5.16.7"}}',
    ".npmrc": "legacy-peer-deps=true\naudit=false\nfund=false\n",
    ".gitignore": "node_modules\n",
}
HAS_PACKAGES = "test -e node_modules/@mui/icons-material/Abc.js"
FILES = 1000
FILE_BYTES = 4000
TURNS = 50
MOST_GROWTH = 1.5
"""What ten times the files may add to a turn that changes one, in runs of `git status` on the larger repository."""


def confined_office(folder):
    office = Office(folder)
    office.agent |= {"command": AGENT_COMMAND, "sandbox": "required"}
    return office


def kibibytes(*folders):
    listing = subprocess.run(["du", "-skc", *folders], capture_output=True, text=True).stdout
    return int(listing.splitlines()[-1].split()[0])


async def median_seconds(action):
    times = []
    for number in range(ROUNDS):
        start = time.perf_counter()
        await action(number)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


async def run(folder, *command):
    await asyncio.to_thread(subprocess.run, command, cwd=folder, check=True, stdout=subprocess.DEVNULL)


async def packages(folder):
    """Returns whether the targets are met."""
    office = confined_office(folder)
    write(office.shop, PROJECT)
    await run(office.shop, "npm", "install", "--package-lock-only")
    make_repo(office.shop, PROJECT | {"package-lock.json": (office.shop / "package-lock.json").read_text()})
    start = time.perf_counter()
    await run(office.shop, "npm", "ci")
    plain = time.perf_counter() - start
    count = sum(len(files) for _, _, files in os.walk(office.shop / "node_modules"))
    size = kibibytes(office.shop / "node_modules")
    office.workspace["setup"] = "npm ci"
    async with office.running() as hub:

        async def new_thread(name):
            answer = await office.chat(f"thread{name}").ask(script({"run": f"{HAS_PACKAGES} && echo ready"}))
            assert "ready" in answer, answer

        await new_thread("first")
        own = (office.home.checkouts, office.home.caches, office.home.lent_history, office.home.environments)
        before = kibibytes(*own)
        thread = await median_seconds(new_thread)
        share = (kibibytes(*own) - before) / ROUNDS / size
        checkout = Checkout("gate", "shop")
        checkout = replace(checkout, base_commit=await hub.runner.find_base(checkout))
        proof = parse_proof(f'[[check]]\nrun = "{HAS_PACKAGES}"', "proof.toml")

        async def verify(_):
            report = await hub.runner.verify(VerifyRequest(checkout, proof, checkout.base_commit, compare=False))
            assert report.verdict == "passed", report

        gate = await median_seconds(verify)
    print(f"{count:,} package files, {size / 1024:.0f} MB")
    print(f"a plain `npm ci`                           {plain:6.2f} s")
    print(f"a further thread, to its agent's answer    {thread:6.2f} s (at most {MOST_SECONDS})")
    print(f"the gate, to its verdict                   {gate:6.2f} s (at most {MOST_SECONDS})")
    print(f"a further checkout, of the packages' size  {share:6.2%} (at most {MOST_SHARE:.0%})")
    return max(thread, gate) <= MOST_SECONDS and share <= MOST_SHARE


def office_with(folder, files):
    office = confined_office(folder)
    office.settings["budget"] = {"messages_per_minute": 100_000}
    office.agent["max_turns"] = 1000
    write(office.shop, {f"src/{n % 100}/{n}.txt": os.urandom(FILE_BYTES // 2).hex() for n in range(files)})
    make_repo(office.shop, {})
    git(office.shop, "add", "--all")
    git(office.shop, "commit", "--quiet", "-m", "Add the files")
    assert len(git(office.shop, "ls-files", "src").split()) == files
    return office


async def turn_ms(office, *steps):
    """From when the turn was stored to when its answer was, by the hub's own record. The save lies between them."""
    await office.chat().ask(script(*steps, {"say": "Done."}))
    [(began, ended)] = office.sql("SELECT created_at, finished_at FROM turns ORDER BY id DESC LIMIT 1")
    return (datetime.fromisoformat(ended) - datetime.fromisoformat(began)).total_seconds() * 1000


async def one_round(office, text):
    """Returns the milliseconds of a turn that changes one file, of one that only talks, and of `git status`."""
    edits = await turn_ms(office, {"write": "src/0/0.txt", "text": text})
    branch = git(office.shop, "for-each-ref", "--format=%(refname)", "refs/heads/nightdesk/")
    assert git(office.shop, "show", f"{branch}:src/0/0.txt") == text
    talks = await turn_ms(office)
    start = time.perf_counter()
    await run(office.shop, "git", "status", "--porcelain")
    return edits, talks, (time.perf_counter() - start) * 1000


async def turns(folder):
    """Returns whether the target is met. The two hubs take turns, so that both meet the same load."""
    small, large = (office_with(folder / str(files), files) for files in (FILES, 10 * FILES))
    # Or a save's fsync would wait for the files that were just made.
    os.sync()
    async with small.process(), large.process():
        rounds = [[await one_round(office, str(number)) for office in (small, large)] for number in range(TURNS + 1)]
    print("medians in ms     changes one file    only talks    `git status`")
    figures = []
    # The first round makes the checkouts.
    for files, rows in zip((FILES, 10 * FILES), zip(*rounds[1:], strict=True), strict=True):
        edits, talks, status = (statistics.median(column) for column in zip(*rows, strict=True))
        print(f"{files:6,} files {edits:21.0f} {talks:13.0f} {status:15.0f}")
        figures.append(edits)
    growth = figures[1] - figures[0]
    print(f"the whole turn in the larger one: {edits / status:.1f} times its `git status`")
    print(f"what the size adds: {growth:.0f} ms, {growth / status:.1f} times that (at most {MOST_GROWTH})")
    return growth <= MOST_GROWTH * status


async def main(scratch, parts):
    return int(not all([await PARTS[part](scratch / part) for part in parts]))


PARTS = {"packages": packages, "turns": turns}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(asyncio.run(main(Path(temporary), parser.parse_args().parts)))
