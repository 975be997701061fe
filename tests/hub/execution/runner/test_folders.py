import pytest

from hub.core.clock import Clock
from hub.execution.runner.checkouts import FileChange, PrepareResult
from hub.execution.runner.errors import RunnerError
from hub.execution.runner.local.files import LARGEST_BASE_FILE, read_files
from hub.execution.runner.local.source import SourceRepository
from hub.sandbox.launcher import Launcher
from tests.hub.execution.runner.conftest import WORK
from tests.kit.repos import commit, git, write


@pytest.mark.parametrize("kind", ["plain", "scratch", "shared"])
async def test_folders_need_no_program_and_have_no_branch(desk, tmp_path, monkeypatch, kind):
    (tmp_path / "plain").mkdir()
    settings = {"plain": {"path": tmp_path / "plain"}, "scratch": {"path": None}, "shared": {"isolation": "none"}}
    runner = await desk.runner(**settings[kind])
    monkeypatch.setenv("PATH", str(tmp_path / "plain"))
    assert await runner.prepare(WORK) == PrepareResult()
    assert await runner.save(WORK) is None
    with pytest.raises(RunnerError, match="no base to merge"):
        await runner.sync(WORK)


async def test_a_folder_that_the_repository_around_it_does_not_track_is_plain(desk):
    write(desk.repo, {"build/notes.txt": "x"})
    runner = await desk.runner(path=desk.repo / "build")
    assert await runner.prepare(WORK) == PrepareResult()
    with pytest.raises(RunnerError, match="not a git repository"):
        await runner.diff(WORK)


async def test_a_scratch_folder_goes_only_when_it_is_empty(desk):
    runner = await desk.prepared(path=None)
    write(desk.folder, {"notes.txt": "x"})
    assert not (await runner.retire(WORK)).removed
    write(desk.folder, {"notes.txt": None})
    assert (await runner.retire(WORK)).removed
    assert not desk.folder.exists()


async def test_a_shared_repository_is_compared_with_its_head_and_not_written(desk):
    write(desk.repo, {"new.txt": "new\n", ".env": "TOKEN=tell-nobody"})
    before = git(desk.repo, "count-objects"), git(desk.repo, "status", "--porcelain")
    runner = await desk.runner(isolation="none", copy=[".env", "app.txt"])
    assert (await runner.prepare(WORK)).secrets == ("tell-nobody",)
    assert (await runner.diff(WORK)).files == (FileChange("new.txt", 1, 0),)
    assert (git(desk.repo, "count-objects"), git(desk.repo, "status", "--porcelain")) == before


async def test_instructions_are_read_within_bounds_from_a_commit_or_a_folder(desk, tmp_path):
    web = desk.repo / "web"
    write(tmp_path, {"private": "private"})
    write(web, {"AGENTS.md": "rules", "skills/a/SKILL.md": "skill", "skills/huge": "x" * (LARGEST_BASE_FILE + 1)})
    (web / "CLAUDE.md").symlink_to("AGENTS.md")
    (web / "skills/.leak").symlink_to(tmp_path / "private")
    git(web, "add", ".")
    base, paths = commit(desk.repo, {}), ["CLAUDE.md", "skills", "absent"]
    expected = {"CLAUDE.md": b"rules", "skills/a/SKILL.md": b"skill"}
    assert read_files(web, paths) == expected
    commit(web, {"AGENTS.md": "later"})
    source = await SourceRepository.find(web, Launcher(desk.home, Clock()))
    assert await source.read_files(base, paths) == expected
