import pytest

from tests.hub.execution.runner.conftest import WORK
from tests.kit.repos import commit, git, make_repo, write


async def test_a_retired_checkout_comes_back_with_its_work(desk):
    write(desk.repo, {".env": "A=1\n"})
    settings = {"copy": [".env"], "setup": "mkdir build; echo B=2 >> .env"}
    runner = await desk.prepared(**settings)
    head = commit(desk.folder, {"done.txt": "done\n"})
    write(desk.folder, {"app.txt": None, "draft.txt": "draft\n"})
    git(desk.folder, "clone", "-q", desk.repo, "build/dependency")
    snapshot, diff = await runner.save(WORK), await runner.diff(WORK)
    git(desk.repo, "update-ref", "-d", "refs/nightdesk-work/one")
    assert (await runner.retire(WORK)).removed
    commit(desk.repo, {"later.txt": "x"})
    assert (await runner.save(WORK), await runner.diff(WORK)) == (snapshot, diff)
    assert not desk.folder.exists()
    runner = await desk.prepared(**settings)
    assert git(desk.folder, "rev-parse", "HEAD") == head
    assert {file.name for file in desk.folder.iterdir()} == {
        ".git",
        ".gitignore",
        ".env",
        "build",
        "done.txt",
        "draft.txt",
    }
    assert await runner.save(WORK) == snapshot


def stash(folder):
    write(folder, {"app.txt": "stashed"})
    git(folder, "stash")


def other_branch(folder):
    git(folder, "switch", "-qc", "idea")
    commit(folder, {"idea.txt": "x"})
    git(folder, "switch", "-q", "-")


def only_staged(folder):
    write(folder, {"app.txt": "staged"})
    git(folder, "add", "app.txt")
    write(folder, {"app.txt": "later"})


def unwatched(folder):
    git(folder, "update-index", "--assume-unchanged", "app.txt")
    write(folder, {"app.txt": "unseen"})


def unsavable(folder):
    write(folder, {"app.txt": "new"})
    write(folder.parents[2], {"shop/.git/refs/nightdesk-saves": ""})


@pytest.mark.parametrize(
    ("work", "reason"),
    [
        (stash, "a stash"),
        (other_branch, "another branch"),
        (only_staged, "only staged"),
        (unwatched, "not to watch"),
        (lambda folder: make_repo(folder / "build/tool"), "nested repository build/tool"),
        (lambda folder: write(folder, {".env": "A=2"}), "copied .env"),
        (unsavable, "could not be saved"),
    ],
)
async def test_the_only_copy_of_any_work_is_kept(desk, work, reason):
    write(desk.repo, {".env": "A=1"})
    runner = await desk.prepared(copy=[".env"])
    work(desk.folder)
    retirement = await runner.retire(WORK)
    assert not retirement.removed
    assert reason in retirement.reason
    assert (desk.folder / "app.txt").exists()
