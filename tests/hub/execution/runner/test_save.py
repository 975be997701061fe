import pytest

from hub.execution.runner.checkouts import Diff, FileChange, SyncOutcome
from hub.execution.runner.errors import RunnerError
from tests.hub.execution.runner.conftest import WORK
from tests.kit.repos import commit, git, make_repo, write

DOTENV = "\ufeffAPI_KEY='tell nobody'\r\nPORT=3000\r\nNAME=shopfront\r\nDB=postgres://me:swordfish@db/shop\r\n"


async def test_no_branch_until_something_differs(desk):
    runner = await desk.prepared()
    write(desk.folder, {"build/out": "ignored"})
    snapshot = await runner.save(WORK)
    assert (snapshot.commit, snapshot.changed) == (git(desk.repo, "rev-parse", "main"), ())
    assert git(desk.repo, "branch", "--list", "nightdesk/*") == ""
    assert await runner.diff(WORK) == Diff((), None)


async def test_uncommitted_work_is_saved_stably_and_left_as_it_is(desk):
    runner = await desk.prepared()
    head = commit(desk.folder, {"done.txt": "done\n"})
    write(desk.folder, {"app.txt": None, "néw file.txt": "a\nb\n", "logo.png": b"\0\1"})
    status = git(desk.folder, "status", "--porcelain")
    snapshot, diff = await runner.save(WORK), await runner.diff(WORK)
    assert snapshot.changed == ("app.txt", "done.txt", "logo.png", "néw file.txt")
    assert git(desk.repo, "rev-parse", "refs/nightdesk-work/one", "nightdesk/one").split() == [snapshot.commit] * 2
    assert git(desk.repo, "rev-parse", f"{snapshot.commit}^") == head
    assert diff.files[::3] == (FileChange("app.txt", 0, 1), FileChange("néw file.txt", 2, 0))
    assert (await desk.patch(diff)).startswith("diff --git a/app.txt b/app.txt")
    assert git(desk.folder, "status", "--porcelain") == status
    assert await runner.save(WORK) == await (await desk.runner()).save(WORK) == snapshot
    committed = await runner.save(WORK, "# Finish it")
    assert (committed.commit, committed.tree) == (git(desk.folder, "rev-parse", "HEAD"), snapshot.tree)
    assert git(desk.repo, "log", "-1", "--format=%s", "refs/heads/nightdesk/one") == "# Finish it"


async def test_a_branch_in_use_or_with_others_commits_is_not_moved(desk, tmp_path):
    runner, branch, review = await desk.prepared(), "refs/heads/nightdesk/one", tmp_path / "review"

    async def save(text):
        write(desk.folder, {"app.txt": text})
        return await runner.save(WORK)

    first = await save("first")
    git(desk.repo, "worktree", "add", "-q", "-B", "nightdesk/one", review, branch)
    assert "is checked out" in (await save("second")).notes[0]
    assert (await save("third")).notes == ()
    assert git(desk.repo, "rev-parse", branch) == first.commit
    git(review, "switch", "-q", "--detach")
    assert (await runner.save(WORK)).commit == git(desk.repo, "rev-parse", branch)
    theirs = commit(review, {"theirs.txt": "x"})
    git(desk.repo, "update-ref", branch, theirs)
    last = await save("fourth")
    assert "someone else's commits" in last.notes[0]
    assert git(desk.repo, "rev-parse", branch, "refs/nightdesk-work/one").split() == [theirs, last.commit]


async def test_copied_files_never_leave_the_checkout(desk):
    write(desk.repo, {".env": DOTENV, "certs/dev[1].pem": "pem"})
    runner = await desk.runner(copy=[".env", "certs", "app.txt"])
    prepared = await runner.prepare(WORK)
    assert prepared.secrets == (await runner.prepare(WORK)).secrets == ("tell nobody", "swordfish")
    assert "git tracks it" in prepared.notes[0]
    assert git(desk.folder, "status", "--porcelain") == ""
    git(desk.folder, "add", "--force", ".")
    assert (await runner.save(WORK)).changed == ()
    commit(desk.folder, {"a.txt": "a"}, "First")
    commit(desk.folder, {"b.txt": "b"}, "Second")
    assert [file.name for file in (await runner.diff(WORK)).files] == ["a.txt", "b.txt"]
    snapshot = await runner.save(WORK)
    assert "taken out" in snapshot.notes[0]
    assert git(desk.repo, "log", "--format=%s", "--name-only", f"main..{snapshot.commit}").split() == [
        *("Second", "b.txt", "First", "a.txt")
    ]
    assert (desk.folder / ".env").read_bytes() == DOTENV.encode()
    assert git(desk.folder, "status", "--porcelain") == ""


async def test_a_copy_is_not_written_through_a_link(desk, tmp_path):
    await desk.prepared()
    (tmp_path / "outside").mkdir()
    (desk.folder / "web").symlink_to(tmp_path / "outside")
    write(desk.repo, {"web/.env": "A=1"})
    assert "could not be copied" in (await (await desk.runner(copy=["web/.env"])).prepare(WORK)).notes[0]
    assert not list((tmp_path / "outside").iterdir())


async def test_what_cannot_be_saved_is_said_and_the_rest_is_saved(desk):
    runner = await desk.prepared()
    make_repo(desk.folder / "nested")
    git(desk.folder, "init", "-q", "unborn")
    write(desk.folder, {"unborn/file": "x", "z.txt": "z"})
    snapshot = await runner.save(WORK)
    assert "z.txt" in snapshot.changed
    assert sorted(note.partition(" of its own")[0] for note in snapshot.notes) == [
        *("`nested` is a git repository", "`unborn` is a git repository")
    ]


async def test_sync_merges_the_base_and_keeps_uncommitted_work(desk):
    runner = await desk.prepared()
    assert (await runner.sync(WORK)).outcome is SyncOutcome.UP_TO_DATE
    write(desk.folder, {"mine.txt": "mine\n"})
    base = commit(desk.repo, {"theirs.txt": "theirs\n"})
    git(desk.repo, "switch", "-qc", "elsewhere", "HEAD^")
    result = await runner.sync(WORK)
    assert (result.outcome, result.base, result.base_commit) == (SyncOutcome.MERGED, "main", base)
    assert (desk.folder / "theirs.txt").exists()
    assert (await runner.save(WORK)).changed == ("mine.txt",)


async def test_a_conflict_is_left_open_and_may_be_abandoned_or_resolved(desk):
    runner = await desk.prepared()
    write(desk.folder, {"app.txt": "mine\n"})
    commit(desk.repo, {"app.txt": "theirs\n", "other.txt": "x"})
    result = await runner.sync(WORK)
    assert (result.outcome, result.conflicts) == (SyncOutcome.CONFLICTED, ("app.txt",))
    assert await runner.sync(WORK) == result
    assert (await runner.save(WORK)).changed == ("app.txt",)
    assert not (await runner.retire(WORK)).removed
    with pytest.raises(RunnerError, match="still has a conflict"):
        await runner.save(WORK, "Too early")
    git(desk.folder, "merge", "--abort")
    assert (await runner.save(WORK)).changed == ("app.txt",)
    assert await runner.sync(WORK) == result
    write(desk.folder, {"app.txt": "both\n"})
    snapshot = await runner.save(WORK, "Resolve")
    assert git(desk.repo, "rev-parse", f"{snapshot.commit}^2") == result.base_commit
