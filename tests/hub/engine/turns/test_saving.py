"""Whatever an agent does to git, each turn ends in one save."""

import os
import subprocess
from pathlib import Path

import pytest

from hub.execution.runner.local import limits
from hub.ops.retention import Retention
from hub.store.models import CheckoutRow
from hub.testing import SkippingClock, until
from tests.kit.repos import commit, git, make_repo
from tests.kit.scripts import script

COMMIT = "git add -A && git commit -qm Work"
MEGABYTE = 2**20


@pytest.fixture
def shop(office):
    return make_repo(office.shop, {"README.md": "A shop.\n", ".gitignore": "*.csv\nnode_modules/\nbuilt\n"})


def run(command):
    return script({"run": f"({command}) 2>&1"})


def branch(shop):
    [name] = git(shop, "branch", "--list", "--format=%(refname:lstrip=2)", "nightdesk/*").split()
    return name


def files(shop):
    return git(shop, "ls-tree", "-r", "--name-only", branch(shop)).split()


def checkout(office):
    return Path(office.requests()[0]["cwd"])


def size_of(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


async def test_plain_git_takes_the_branch_under_the_name_that_the_thread_gives(office, shop):
    git(office.folder, "init", "--quiet", "--bare", "origin")
    async with office.running():
        answer = await office.chat().ask(run("echo total > cart.py"))
    assert f"`{branch(shop)}`" in answer
    for command in (["push", "-q", office.folder / "origin"], ["log", "-1"], ["merge", "-q"]):
        done = subprocess.run(["git", *command, branch(shop)], cwd=shop, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    "damage",
    [
        "rm -rf .git",
        "rm -rf .git cart.py README.md",
        "rm -rf .git && git init -q",
        "echo garbage > .git/index",
        "echo garbage > .git/HEAD",
        "echo '[broken' >> .git/config",
        "rm -rf .git/objects",
    ],
)
async def test_a_broken_checkout_is_rebuilt_from_the_last_save(office, shop, damage):
    chat = office.chat()
    async with office.running():
        await chat.ask(run(f"echo total > cart.py && {COMMIT} && echo draft > draft.py"))
        assert "rebuilt from the last save" in await chat.ask(run(f"echo new > new.py; {damage}"))
        assert files(shop) == [".gitignore", "README.md", "cart.py", "draft.py", "new.py"]
        answer = await chat.ask(run("git log --format=%s; git status --short"))
        assert answer == "Work\nBegin\n?? draft.py\n?? new.py\n"
    assert "rebuilt from the last save" in office.prompts[-1]


async def test_a_checkout_whose_folder_is_deleted_comes_back(office, shop):
    chat = office.chat()
    async with office.running():
        await chat.ask(run("echo total > cart.py"))
        assert "rebuilt from the last save" in await chat.ask(run('rm -rf "$PWD"'))
        assert await chat.ask(run("cat cart.py")) == "total\n"


SIDE = f"git switch -qc side main && echo theirs > README.md && {COMMIT}"


@pytest.mark.parametrize(
    ("mess", "expected"),
    [
        (f"echo more > more.py && {COMMIT} && {SIDE} && git switch -q - && git rebase side", ["more.py"]),
        (f"{SIDE} && git rebase -", []),
        (f"{SIDE} && git switch -q - && git cherry-pick side", []),
    ],
)
async def test_a_half_done_rebase_is_ended_and_no_marker_is_saved(office, shop, mess, expected):
    chat = office.chat()
    async with office.running():
        await chat.ask(run(f"echo mine > README.md && {COMMIT}"))
        assert "half done" in await chat.ask(run(mess))
        assert git(shop, "show", f"{branch(shop)}:README.md") == "mine"
        assert files(shop) == [".gitignore", "README.md", *expected]
        assert await chat.ask(run("git branch --show-current; git status --short")) == f"{branch(shop)}\n"


async def test_an_open_conflict_stays_off_the_branch_until_it_is_resolved(office, shop):
    chat = office.chat()
    async with office.running():
        await chat.ask(run(f"echo mine > README.md && {COMMIT}"))
        assert "`README.md` has a conflict" in await chat.ask(run(f"{SIDE} && git switch -q - && git merge side"))
        assert git(shop, "show", f"{branch(shop)}:README.md") == "mine"
        await chat.ask(run("echo both > README.md"))
        assert git(shop, "show", f"{branch(shop)}:README.md") == "both"


async def test_a_change_that_git_was_told_to_overlook_is_saved(office, shop):
    async with office.running():
        await office.chat().ask(run("git update-index --assume-unchanged README.md; echo unseen > README.md"))
    assert git(shop, "show", f"{branch(shop)}:README.md") == "unseen"


async def test_a_save_costs_what_changed_and_makes_no_pack(office, shop):
    chat = office.chat()
    async with office.running():
        await chat.ask(run(f"head -c {2 * MEGABYTE} /dev/urandom > data.bin"))
        for number in range(3):
            await chat.ask(run(f"echo {number} >> notes.txt"))
        await chat.ask(run("git stash -u"))
        await chat.ask("!undo")
    assert "data.bin" in files(shop)
    assert 2 * MEGABYTE < size_of(shop / ".git") < 2.2 * MEGABYTE
    assert not list((shop / ".git/objects/pack").glob("*.pack"))


@pytest.mark.parametrize("then", [":", "git add -A", COMMIT])
async def test_what_is_past_a_limit_is_left_out_and_named(office, shop, monkeypatch, then):
    monkeypatch.setattr(limits, "LARGEST_FILE", MEGABYTE)
    monkeypatch.setattr(limits, "MOST_NEW_FILES", 20)
    make = "mkdir -p web/out; for n in $(seq 30); do touch web/out/$n.txt; done; echo a > web/app.py"
    large = f"head -c {2 * MEGABYTE} /dev/urandom | tee dump.bin > README.md"
    chat, clock = office.chat(), SkippingClock()
    async with office.running(clock) as hub:
        answer = await chat.ask(run(f"{make}; {large}; {then}"))
        assert "`dump.bin` (2 MB, and the limit for a file is 1 MB)" in answer
        assert "`web/out/*.txt` (30 files, and the limit for a save is 20 new files)" in answer
        assert "1 changed file" in answer
        assert "1 changed file" in await chat.ask("!diff")
        await hub.checkouts.save(await CheckoutRow.get(), "For a pull request")
        await hub.checkouts.retire(await CheckoutRow.get())
    assert files(shop) == [".gitignore", "README.md", "web/app.py"]
    assert size_of(shop / ".git") < MEGABYTE
    assert (checkout(office) / "dump.bin").stat().st_size == 2 * MEGABYTE
    assert "dump.bin" in (await office.command("doctor"))[1]


@pytest.mark.parametrize("then", [":", COMMIT])
async def test_moving_a_large_folder_is_no_flood_of_new_files(office, shop, monkeypatch, then):
    monkeypatch.setattr(limits, "MOST_NEW_FILES", 20)
    commit(shop, {f"src/{number}.py": f"{number}\n" for number in range(30)})
    async with office.running():
        assert "Left out" not in await office.chat().ask(run(f"mv src lib; {then}"))
    assert len([name for name in files(shop) if name.startswith("lib/")]) == 30


async def test_ignored_work_outlives_the_clean_up_and_dependencies_do_not(office, shop):
    office.workspace["setup"] = "head -c 1000000 /dev/urandom > built; sleep 0.02"
    chat, clock = office.chat(), SkippingClock()
    async with office.running(clock) as hub:
        await chat.ask(run("echo 1,2 > survey.csv; mkdir node_modules; echo x > node_modules/left-pad.js"))
        await hub.checkouts.retire(await CheckoutRow.get())
        assert not checkout(office).exists()
        for file in office.home.saved_files.glob("*/*"):
            os.utime(file, (0, 0))
        await hub.provided(Retention).sweep()
        assert await chat.ask(run("cat survey.csv; ls")) == "1,2\nREADME.md\nbuilt\nsurvey.csv\n"
    assert size_of(office.home.saved_files) < 1000


@pytest.fixture
def block_saves(shop):
    """Makes the repository refuse the hub's refs, as a full or read-only disk would. The result lifts that."""
    obstacle = shop / ".git/refs/nightdesk-saves"
    obstacle.write_text("")
    return obstacle.unlink


async def test_a_failed_save_is_said_and_tried_again_even_after_a_restart(office, shop, block_saves):
    chat = office.chat()
    async with office.running():
        assert "could not be saved" in await chat.ask(run("echo total > cart.py"))
    block_saves()
    async with office.running():
        await chat.wait_for("The work is now saved.")
        assert "cart.py" in files(shop)
        await chat.ask("!undo")
    assert "cart.py" not in files(shop)


async def test_a_save_that_fails_after_a_stop_is_said(office, shop, block_saves):
    chat, clock = office.chat(), SkippingClock()
    async with office.running(clock):
        await chat.say(script({"write": "half.py", "text": "half"}, {"say": "Begun."}, {"sleep": 600}))
        await chat.wait_for("Begun.")
        await chat.ask("!stop")
        await chat.wait_for("could not be saved")
        block_saves()
        await until(lambda: clock.skip(5) or CheckoutRow.exists(unsaved_turn=None))
        await chat.wait_for("The work is now saved.")
    assert "half.py" in files(shop)


async def test_the_checkouts_of_a_removed_workspace_are_freed_or_listed(office, shop):
    async with office.running():
        await office.chat("saved").ask(run("echo total > cart.py"))
        await office.chat("stashed").ask(run("echo idea > README.md; git stash"))
    saved, stashed = (Path(request["cwd"]) for request in office.requests())
    office.settings["workspaces"] = {"other": {}}
    async with office.running():
        await until(lambda: not saved.exists() and list(office.home.checkouts.glob("*.kept")))
    assert "cart.py" in files(shop)
    output = " ".join((await office.command("doctor"))[1].split())
    assert f"checkout {stashed.name}" in output
    assert "a stash" in output


async def test_the_saves_of_the_first_release_are_moved_and_kept(office, shop):
    async with office.running():
        await office.chat().ask(run("echo total > cart.py"))
    name, work = branch(shop), git(shop, "rev-parse", branch(shop))
    for ref in git(shop, "for-each-ref", "--format=%(refname)", "refs/nightdesk-work", "refs/nightdesk-saves").split():
        git(shop, "update-ref", "-d", ref)
    earlier = git(shop, "commit-tree", "-p", "main", "-m", "Only in the reflog", "main^{tree}")
    for save in (earlier, work):
        git(shop, "update-ref", "--create-reflog", f"refs/{name}", save)
    git(shop, "update-ref", "refs/nightdesk/another-hubs", work)
    async with office.running():
        assert git(shop, "for-each-ref", "--format=%(refname)", "refs/nightdesk/") == "refs/nightdesk/another-hubs"
    assert git(shop, "rev-parse", f"refs/nightdesk-work/{name.rpartition('/')[2]}") == work
    assert "nightdesk-saves" in git(shop, "for-each-ref", "--contains", earlier)
