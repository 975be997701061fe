"""A save reads only the files that `git status` lists. It must still hold what `git add --all` would."""

import os
import shutil
import subprocess

import pytest

from hub.execution.runner.errors import RunnerError
from hub.execution.runner.local.git import Git
from hub.execution.runner.local.saving import _IS_INTACT
from hub.sandbox.launcher import Launcher
from hub.sandbox.shell import Shell
from tests.hub.execution.runner.conftest import WORK
from tests.kit.repos import commit, git, make_repo, write

CHANGES = [
    "echo two > app.txt; mkdir -p a/b; echo x > a/b/c; echo y > ./-dash",
    r"""echo z > "$(printf 'it\047s\n100%% \377*')" """,
    "git add --all; git commit -qm First; rm app.txt; mv a/b/c a/b/d",
    "git add --all; git commit -qm Second; rm ./-dash; mkdir ./-dash; echo x > ./-dash/file; rm -r a; echo file > a",
    "git add --all; git commit -qm Third; mv ./-dash moved; ln -s moved ./-dash; chmod +x a",
    "echo staged > s; git add s; echo later > s; echo gone > g; git add g; rm g; echo n > n; git add -N n",
    "mkdir build; echo x > build/ignored; echo y > build/forced; git add --force build/forced",
    "git add --all; git commit -qm Fourth; echo z > build/forced; git mv s t; git rm -q --cached n",
    "git rm -qf --cached build/forced; echo staged > a; git add a; echo file > a",
    "echo '*.txt text' > .gitattributes; printf 'a\\r\\n' > dos.txt",
    "echo file > f; git add --all; git commit -qm Fifth; rm f; mkdir f; git init f; echo x > f/x",
]


def act(folder, command):
    identity = "git config user.name Ada; git config user.email ada@example.com"
    subprocess.run(["sh", "-ec", f"{identity}; {command}"], cwd=folder, check=True, capture_output=True)


def tree_by_git_add(folder, copy):
    shutil.copytree(folder, copy, symlinks=True)
    # Status 1 is for a nested repository with no commit, which git cannot add.
    assert subprocess.run(["git", "add", "--all", "--ignore-errors"], cwd=copy, check=False).returncode in (0, 1)
    return git(copy, "write-tree")


async def test_each_kind_of_change_is_saved_as_git_would_add_it(desk, tmp_path):
    runner = await desk.prepared()
    for number, change in enumerate(CHANGES):
        act(desk.folder, change)
        staged = git(desk.folder, "ls-files", "--stage")
        snapshot = await runner.save(WORK)
        assert snapshot.tree == tree_by_git_add(desk.folder, tmp_path / f"copy{number}"), change
        assert git(desk.folder, "ls-files", "--stage") == staged
    assert snapshot.notes == ("`f` is a git repository of its own, so its files are not on the branch.",)


async def test_an_edit_that_keeps_the_size_and_the_time_is_saved(desk):
    runner = await desk.prepared()
    file, index, tick = desk.folder / "app.txt", desk.folder / ".git/index", (10**9, 10**9)
    git(desk.folder, "config", "core.trustCtime", "false")
    os.utime(file, tick)
    git(desk.folder, "update-index", "--refresh")
    os.utime(index, tick)
    for text in ("two", "six", "one"):
        file.write_text(f"{text}\n")
        os.utime(file, tick)
        snapshot = await runner.save(WORK)
        assert git(desk.repo, "show", f"{snapshot.commit}:app.txt") == text


async def test_a_name_that_git_refuses_is_said_and_the_rest_is_saved(desk):
    runner = await desk.prepared()
    write(desk.folder, {"git~1/file": "x", "z.txt": "z"})
    snapshot = await runner.save(WORK)
    assert snapshot.changed == ("z.txt",)
    assert "git~1/file" in snapshot.notes[0]


async def test_a_moved_submodule_is_saved_though_git_status_hides_it(desk):
    runner = await desk.prepared()
    make_repo(desk.folder / "lib")
    git(desk.folder, "add", "lib")
    commit(desk.folder, {".gitmodules": '[submodule "lib"]\npath = lib\nurl = ./lib\nignore = all\n'})
    moved = commit(desk.folder / "lib", {"new.txt": "new"})
    write(desk.folder, {"app.txt": "two\n"})
    snapshot = await runner.save(WORK, during_turn=True)
    assert git(desk.repo, "rev-parse", f"{snapshot.commit}:lib") == moved


async def test_the_index_is_refreshed_only_after_the_turn_and_never_past_a_lock(desk):
    runner = await desk.prepared()
    index, lock = desk.folder / ".git/index", desk.folder / ".git/index.lock"
    os.utime(desk.folder / "app.txt", (10**9, 10**9))
    before = index.read_bytes()
    await runner.save(WORK, during_turn=True)
    lock.touch()
    write(desk.folder, {"new.txt": "new"})
    assert (await runner.save(WORK)).changed == ("new.txt",)
    assert index.read_bytes() == before
    lock.unlink()
    await runner.save(WORK)
    assert index.read_bytes() != before


async def test_a_save_starts_one_sandbox_and_scans_the_files_once(desk, monkeypatch):
    runner = await desk.prepared()
    write(desk.folder, {"app.txt": "two\n"})
    started, spawn, trace = [], Launcher.spawn, desk.folder / ".git/trace"

    def traced(self, command, *, env, confinement, **options):
        started.append(confinement is not None)
        env = {**env, "GIT_TRACE": str(trace)} if confinement else env
        return spawn(self, command, env=env, confinement=confinement, **options)

    monkeypatch.setattr(Launcher, "spawn", traced)
    assert (await runner.save(WORK)).changed == ("app.txt",)
    assert started == [True, False]
    assert [trace.read_text().count(words) for words in ("git status", "git add", "--refresh")] == [1, 0, 0]


@pytest.mark.parametrize("death", ["kill -KILL $PPID", "kill -KILL $$"], ids=["shell", "git"])
@pytest.mark.parametrize("question", ["--files-with-matches", "refs/heads/nightdesk/one^{commit}"])
async def test_a_killed_command_is_not_taken_for_a_no(desk, monkeypatch, question, death):
    runner = await desk.prepared()
    act(desk.folder, "git branch other; echo two > app.txt; git commit -qam Two")
    await runner.save(WORK)
    if question == "--files-with-matches":
        act(desk.folder, "git switch other; echo six > app.txt; git commit -qam Six; git switch -; ! git merge other")
    else:
        git(desk.repo, "branch", "--force", "nightdesk/one", commit(desk.repo, {"theirs.txt": "theirs"}))
        write(desk.folder, {"app.txt": "six\n"})
    tip, run = git(desk.repo, "rev-parse", "nightdesk/one"), Shell.run

    def killed(self, command, **options):
        return run(self, ("sh", "-c", death) if question in command else command, **options)

    monkeypatch.setattr(Shell, "run", killed)
    with pytest.raises(RunnerError):
        await runner.save(WORK)
    assert git(desk.repo, "rev-parse", "nightdesk/one") == tip


async def test_a_sound_git_folder_is_kept_while_its_commands_are_killed(desk, monkeypatch):
    runner = await desk.prepared()
    write(desk.folder, {".git/mine": "", "app.txt": "two\n"})
    run_once = Git._run_once

    def killed(self, command, *options):
        if self._shells or _IS_INTACT in command:
            command = ("sh", "-c", "kill -KILL $PPID" if self._shells else "exit 1")
        return run_once(self, command, *options)

    with monkeypatch.context() as patch, pytest.raises(RunnerError):
        patch.setattr(Git, "_run_once", killed)
        await runner.save(WORK)
    assert (desk.folder / ".git/mine").exists()
    assert (await runner.save(WORK)).changed == ("app.txt",)


async def test_a_new_lock_is_cleared_only_by_the_first_prepare_after_a_restart(desk):
    runner = await desk.prepared()
    lock = desk.folder / ".git/index.lock"
    lock.touch()
    await runner.prepare(WORK)
    assert lock.exists()
    await desk.prepared()
    assert not lock.exists()
