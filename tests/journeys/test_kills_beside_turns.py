"""The hub and all its children are killed at once, as `docker kill` does, while set-up or git is at work."""

import os
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from hub.testing import until
from tests.hub.engine.turns.test_saving import branch, files, run
from tests.kit.repos import commit, git, make_repo, write


def kill_all(process):
    hub = psutil.Process(process.pid)
    hub.suspend()
    for each in (*hub.children(recursive=True), hub):
        with suppress(psutil.NoSuchProcess):
            each.kill()


@pytest.mark.parametrize("has_work", [False, True])
async def test_a_setup_that_was_killed_starts_again_clean(office, has_work):
    chat, shop = office.chat(), make_repo(office.shop, {"README.md": "A shop.\n", ".gitignore": "vendor/\n*.csv\n"})
    library, reached, go_on = make_repo(office.folder / "library"), office.folder / "reached", office.folder / "go-on"
    if has_work:
        async with office.running():
            await chat.ask(run("echo total > cart.py; echo 1,2 > survey.csv"))
    office.workspace["setup"] = (
        f"set -e; echo once >> README.md; git clone -q {library} vendor; touch {reached}; [ -e {go_on} ] || sleep 600"
    )
    async with office.process() as process:
        sent = await chat.say(run("cat README.md vendor/README.md cart.py survey.csv; :"))
        await until(reached.exists)
        kill_all(process)
    go_on.touch()
    async with office.process():
        answer = await chat.answer(sent)
    assert answer.startswith("A shop.\nonce\nA project.\n")
    assert ("total\n1,2\n" in answer) is has_work
    assert ("cart.py" in files(shop)) is has_work


async def test_the_locks_of_a_killed_git_are_cleared_and_the_operators_own_are_not(office):
    chat, origin = office.chat(), make_repo(office.folder / "origin")
    git(office.folder, "clone", "--quiet", origin, office.shop)
    office.workspace["base"] = "origin/main"
    async with office.process() as process:
        await chat.ask(run("echo one > one.py"))
        kill_all(process)
    checkout, name = Path(office.requests()[0]["cwd"]), branch(office.shop)
    refs = git(office.shop, "for-each-ref", "--format=%(refname)").split()
    locks = [office.shop / f".git/{ref}.lock" for ref in (*refs, "index")]
    locks += [checkout / f".git/{file}.lock" for file in ("index", "HEAD", "packed-refs", f"refs/heads/{name}")]
    for lock in locks:
        write(lock.parent, {lock.name: ""})
        os.utime(lock, (0, 0))
    commit(origin, {"news.txt": "news"})
    async with office.process():
        assert "2 changed files" in await chat.ask(run("echo two > two.py; git add -A; git commit -qm Two"))
        assert await chat.ask("!sync") == "Merged `origin/main`."
    assert files(office.shop) == ["README.md", "news.txt", "one.py", "two.py"]
    assert (office.shop / ".git/index.lock").exists()
    assert (office.shop / ".git/refs/heads/main.lock").exists()


async def test_what_a_turn_removed_before_a_kill_is_still_undone(office):
    chat = office.chat()
    write(office.shop, {"guide.md": "guide"})
    office.rules(("tidy up", [{"run": "rm guide.md"}, {"say": "Removed."}, {"sleep": 600}]))
    async with office.process() as process:
        sent = await chat.say("tidy up")
        await chat.wait_for("Removed.")
        kill_all(process)
    office.rules()
    async with office.process():
        assert "Deleted during this turn: `guide.md`" in await chat.answer(sent)
        await chat.ask("!undo")
    assert (office.shop / "guide.md").read_text() == "guide"
