"""A backup, and its way into an empty home."""

import asyncio
import io
import json
import os
import shutil
import sqlite3
import tarfile
from contextlib import closing

import pytest

from hub.app import running_hub
from hub.settings.home import Home
from hub.store.database import open_database
from hub.store.lock import lock_complete_home
from hub.store.models import CheckoutRow, Turn
from tests.hub.ops.rig import nightdesk, refusal
from tests.kit.hub import settled
from tests.kit.repos import commit, git, make_repo, write
from tests.kit.scripts import script

pytestmark = pytest.mark.sqlite


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


async def test_a_backup_under_load_restores_whole_on_another_machine(office, tmp_path):
    make_repo(office.shop)
    git(tmp_path, "clone", "--quiet", "--no-local", office.shop, "elsewhere")
    office.settings["workspaces"]["pad"] = {}
    file, old = tmp_path / "backup.tar.gz", office.home
    write(old.root, {"heartbeats/a/HEARTBEAT.md": "- look", "memory/skills/x/SKILL.md": "x", ".env": "A=b\n"})

    async def keep_busy(chat, answered):
        while not file.exists():
            await chat.ask(script({"write": "busy.txt", "text": str(len(answered))}, {"ask": "ls"}))
            answered.append(chat)

    async with office.running() as hub:
        await office.chat().ask(script({"write": "cart.py", "text": "unmerged"}, {"say": "Done"}))
        await office.chat().ask("!diff")
        await office.chat().ask("!lesson run the tests first")
        await office.chat("pad").ask("!workspace pad")
        await office.chat("pad").ask(script({"write": "draft.md", "text": "only here"}, {"run": "ln -s /etc out"}))
        blob, lessons, answered = await hub.blobs.put(b"a picture"), files_in(old.banks), []
        load = asyncio.gather(*(keep_busy(office.chat(f"busy{number}"), answered) for number in range(2)))
        await office.prompted(5)
        finished = await Turn.filter(status="completed").count()
        code, _, errors = await office.command("backup", file)
        assert code == 0, errors
        await load
    assert file.stat().st_mode & 0o777 == 0o600
    shutil.rmtree(old.root)
    shutil.rmtree(office.shop)

    new = office.home = Home(tmp_path / "new")
    assert "--repository shop=PATH" in await refusal(new, "restore", file)
    office.workspace["path"] = elsewhere = tmp_path / "elsewhere"
    main = commit(elsewhere, {"later.txt": "theirs"})
    await nightdesk(new, "restore", file, "--repository", f"shop={elsewhere}")

    assert git(elsewhere, "rev-parse", "main") == main
    assert new.root.stat().st_mode & 0o777 == 0o700
    assert {name: data for name, data in files_in(new.banks).items() if name in lessons} == lessons
    assert (new.dotenv.read_text(), (new.root / "heartbeats/a/HEARTBEAT.md").read_text()) == ("A=b\n", "- look")
    assert [path.is_symlink() for path in new.checkouts.glob("*/out")] == [True]
    async with office.running() as hub:
        await settled()
        assert await hub.blobs.get(blob) == b"a picture"
        assert await Turn.filter(status="completed").count() >= finished
        for row in await CheckoutRow.filter(commit__isnull=False):
            assert git(elsewhere, "cat-file", "-t", row.commit) == "commit"
        assert "unmerged" in await office.chat().ask(script({"run": "cat cart.py"}))
        assert "only here" in await office.chat("pad").ask(script({"run": "cat draft.md"}))
    code, output, errors = await office.command("security", "audit", "--verify")
    assert code == 0, output + errors


async def test_a_restore_moves_no_ref_and_leaves_out_what_the_remote_has(office, tmp_path):
    make_repo(tmp_path / "origin", {"large.bin": os.urandom(400_000)})
    git(tmp_path, "clone", "--quiet", "origin", office.shop)
    file = tmp_path / "backup.tar.gz"
    async with office.running():
        await office.chat().ask(script({"write": "cart.py", "text": "first"}))
        await nightdesk(office.home, "backup", file)
        first = (await CheckoutRow.get()).commit
        await office.chat().ask(script({"write": "cart.py", "text": "second"}))
    refs = git(office.shop, "for-each-ref")
    assert file.stat().st_size < 200_000
    assert "--force" in await refusal(office.home, "backup", file)

    restored = json.loads((await nightdesk(Home(tmp_path / "new"), "restore", file, "--json")).stdout)

    assert set(refs.splitlines()) < set(git(office.shop, "for-each-ref").splitlines())
    assert git(office.shop, "show", f"refs/nightdesk-kept/{first}:cart.py") == "first"
    assert first in restored["notes"][0]


@pytest.fixture
async def backup(office, tmp_path):
    async with open_database(office.home.database):
        pass
    office.home.config.write_text('[channels.telegram]\ntoken = "${NOT_IN_THIS_SHELL}"\n')
    await nightdesk(office.home, "backup", tmp_path / "backup.tar.gz")
    return tmp_path / "backup.tar.gz"


async def test_a_home_in_use_or_not_empty_is_refused(backup, office, tmp_path):
    before = office.home.database.read_bytes()
    assert "is not empty" in await refusal(office.home, "restore", backup)
    assert office.home.database.read_bytes() == before
    with lock_complete_home(busy := Home(tmp_path / "busy")):
        assert "already running" in await refusal(busy, "restore", backup)
    assert "nothing to back up" in await refusal(busy, "backup")


async def test_a_wrong_place_is_refused(backup, office, tmp_path):
    for command in ("backup", "restore"):
        for place in ("~no-such-user/desk.tar.gz", tmp_path / ("x" * 300)):
            assert "cannot be reached" in await refusal(office.home, command, place)
    assert "part of the home" in await refusal(office.home, "backup", "--force", office.home.database)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: b"",
        lambda data: b"a shopping list",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-3],
        lambda data: data[:900] + bytes(40) + data[940:],
        lambda data: data[:-6] + bytes([data[-6] ^ 1]) + data[-5:],
    ],
)
async def test_a_damaged_archive_leaves_the_home_empty(backup, tmp_path, spoil):
    backup.write_bytes(spoil(backup.read_bytes()))
    assert "is damaged" in await refusal(home := Home(tmp_path / "new"), "restore", backup)
    assert {path.name for path in home.root.iterdir()} <= {home.lock.name}


@pytest.mark.parametrize(
    "entries",
    [
        [("../../outside/x", tarfile.REGTYPE)],
        [("{outside}/x", tarfile.REGTYPE)],
        [("home/blobs", tarfile.SYMTYPE)],
        [("home/a/b", tarfile.SYMTYPE), ("home/a/b/x", tarfile.REGTYPE)],
        [("home/a/b", tarfile.SYMTYPE), ("home/a/b/x", tarfile.SYMTYPE)],
        [("home/a/x", tarfile.LNKTYPE)],
    ],
)
async def test_a_path_that_leads_out_is_refused(tmp_path, entries):
    (outside := tmp_path / "outside").mkdir()
    with tarfile.open(tmp_path / "odd.tar.gz", "w:gz") as tar:
        for name, kind in entries:
            member = tarfile.TarInfo(name.format(outside=outside))
            member.type, member.linkname = kind, str(outside)
            tar.addfile(member, io.BytesIO())
    assert "could lead out" in await refusal(Home(tmp_path / "new"), "restore", tmp_path / "odd.tar.gz")
    assert not list(outside.iterdir())


async def test_a_newer_versions_backup_is_refused(backup, tmp_path):
    with tarfile.open(backup) as tar:
        tar.extractall(folder := tmp_path / "opened", filter="data")
    with closing(sqlite3.connect(folder / "home/nightdesk.db")) as database, database:
        database.execute("UPDATE tortoise_migrations SET name = '9' || name")
    newer = shutil.make_archive(tmp_path / "newer", "gztar", folder, "home")
    assert "manifest.json" in await refusal(Home(tmp_path / "new"), "restore", newer)
    with tarfile.open(newer, "w:gz") as tar:
        for path in folder.iterdir():
            tar.add(path, path.name)
    assert "newer version" in await refusal(Home(tmp_path / "new"), "restore", newer)


async def test_a_backup_that_cannot_be_read_back_replaces_nothing(office, tmp_path, monkeypatch):
    async with office.running():
        pass
    (file := tmp_path / "backup.tar.gz").write_text("the last good one")
    monkeypatch.setattr("hub.ops.backup.archive.os.fsync", lambda descriptor: os.pwrite(descriptor, b"bad sector", 900))
    assert "could not be read back" in await refusal(office.home, "backup", file, "--force")
    assert file.read_text() == "the last good one"


async def test_a_restore_follows_new_paths_and_says_what_it_could_not_bring(office, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "ada"))
    old, file = office.home, tmp_path / "backup.tar.gz"
    make_repo(office.shop, {".gitignore": ".env\n"})
    make_repo(tmp_path / "ada/site")
    write(old.root, {"notes/a.txt": "kept"})
    write(tmp_path, {"plain/a.txt": ""})
    write(office.shop, {".env": ""})
    office.workspace["copy"] = [".env"]
    paths = {"site": "~/site", "notes": old.root / "notes", "plain": tmp_path / "plain"}
    office.settings["workspaces"] |= {name: {"path": path} for name, path in paths.items()}
    async with office.running():
        for name in ("shop", "site"):
            await office.chat(name).ask(f"!workspace {name}")
            await office.chat(name).ask(script({"run": f"echo {name} > a.txt; echo b > b.txt; git stash -qu -- b.txt"}))
    old.config.write_text(f"# My own words.\n{old.config.read_text()}")
    await nightdesk(old, "backup", file)
    for source, clone in (("ada/site", "bob/site"), (office.shop, 'the "new" shop')):
        git(tmp_path, "clone", "--quiet", "--no-local", "--single-branch", source, clone)
    for gone in ("ada", office.shop, "plain", old.root):
        shutil.rmtree(tmp_path / gone)

    monkeypatch.setenv("HOME", str(tmp_path / "bob"))
    new, shop = Home(tmp_path / "new"), tmp_path / 'the "new" shop'
    said = (await nightdesk(new, "restore", file, "--repository", f"shop={shop}")).output

    for lacking in ("workspaces.plain.path names", "workspaces.shop.copy names", "lacks a stash", "sign-ins"):
        assert lacking in said
    assert "workspaces.site" not in said and "agents.scripted" not in said
    assert new.config.read_text().startswith("# My own words.")
    office.home = new
    async with running_hub(new):
        for name in ("shop", "site"):
            assert (await office.chat(name).ask(script({"run": "cat a.txt"}))).startswith(name)
        await office.chat().ask("!workspace notes")
        assert "kept" in await office.chat().ask(script({"run": "cat a.txt"}))


async def test_a_relative_path_leads_from_the_new_home(office, tmp_path):
    make_repo(office.shop)
    office.workspace["path"] = "../shop"
    async with office.running():
        await office.chat().ask(script({"write": "a.txt", "text": "kept"}))
        branch = (await CheckoutRow.get()).branch
    await nightdesk(office.home, "backup", tmp_path / "backup.tar.gz")
    git(tmp_path, "clone", "--quiet", "--no-local", "--single-branch", office.shop, "elsewhere/shop")
    shutil.rmtree(office.shop)

    new = Home(tmp_path / "elsewhere/home")
    await nightdesk(new, "restore", tmp_path / "backup.tar.gz")

    assert git(tmp_path / "elsewhere/shop", "show", f"{branch}:a.txt") == "kept"
    assert '"../shop"' in new.config.read_text()
