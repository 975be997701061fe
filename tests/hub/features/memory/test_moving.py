"""A workspace's memory, when its path or its repository changes."""

import shutil

import pytest

from hub.settings.home import Home
from tests.hub.ops.rig import nightdesk
from tests.kit.repos import git, make_repo

LESSON = "lint first"


async def teach(office):
    async with office.running():
        await office.chat("teaching").ask(f"!lesson {LESSON}")


async def after_a_start(office, chat="room"):
    """Whether the agent was given the lesson, and the whole message of its answer."""
    office.rules(("", [{"say": "Hello."}]))
    async with office.running():
        await office.chat(chat).ask("hello")
        return LESSON in office.prompts[-1], (await office.chat(chat).messages())[-1]["whole"]


def as_written_by_the_first_release(office):
    (office.home.root / "workspaces.json").unlink(missing_ok=True)


async def test_it_follows_a_repository_that_is_moved(office):
    make_repo(office.shop)
    await teach(office)
    office.workspace["path"] = office.shop.rename(office.folder / "moved")
    remembered, said = await after_a_start(office)
    assert remembered and "memory" not in said


@pytest.mark.parametrize("is_old_home", [False, True])
async def test_it_follows_a_clone_while_the_old_one_stays(office, is_old_home):
    make_repo(office.shop)
    await teach(office)
    if is_old_home:
        as_written_by_the_first_release(office)
    git(office.folder, "clone", "--quiet", office.shop, "clone")
    office.workspace["path"] = office.folder / "clone"
    assert (await after_a_start(office))[0]


@pytest.mark.parametrize("is_repository", [False, True])
async def test_it_follows_a_folder_that_cannot_be_recognised_and_says_so_once(office, is_repository):
    if is_repository:
        make_repo(office.shop)
    await teach(office)
    as_written_by_the_first_release(office)
    office.workspace["path"] = office.shop.rename(office.folder / "moved")
    async with office.running():
        pass
    remembered, said = await after_a_start(office)
    assert remembered and "nightdesk memory retire shop" in said
    remembered, said = await after_a_start(office, "later")
    assert remembered and "memory" not in said


async def test_it_waits_while_the_folder_is_missing(office):
    make_repo(office.shop)
    await teach(office)
    away = office.shop.rename(office.folder / "away")
    for path in (office.shop, office.folder / "moved"):
        office.workspace["path"] = path
        async with office.running():
            assert LESSON in await office.chat().ask("!lesson")
    away.rename(office.folder / "moved")
    remembered, said = await after_a_start(office)
    assert remembered and "memory" not in said


async def test_it_follows_a_relative_path_into_another_home(office):
    (office.home.root / "site").mkdir()
    office.workspace["path"] = "site"
    await teach(office)
    office.home = Home(shutil.copytree(office.home.root, office.folder / "second"))
    async with office.running():
        assert LESSON in await office.chat().ask("!lesson")


async def test_another_repository_begins_afresh_and_can_be_given_the_memory(office):
    make_repo(office.shop)
    await teach(office)
    shutil.rmtree(office.shop)
    office.workspace["path"] = make_repo(office.folder / "other", {"other.txt": "Other.\n"})
    async with office.running():
        assert "nightdesk memory restore shop~1" in await office.chat().ask("!lesson")
    remembered, said = await after_a_start(office)
    assert not remembered and "nightdesk memory restore shop~1" in said
    async with office.running():
        assert (await office.api("POST", "memory/restore", {"bank": "shop"}))[0] == 400
        assert (await office.api("POST", "memory/restore", {"bank": "shop~1"}))[0] == 200
        assert LESSON in await office.chat().ask("!lesson")
    assert (await after_a_start(office, "later"))[0]


async def test_it_comes_back_when_a_wrong_path_is_corrected(office):
    make_repo(office.shop)
    await teach(office)
    office.workspace["path"] = make_repo(office.folder / "other", {"other.txt": "Other.\n"})
    assert not (await after_a_start(office))[0]
    office.workspace["path"] = office.shop
    assert (await after_a_start(office, "later"))[0]


async def test_another_repository_in_the_same_folder_does_not_inherit_in_silence(office):
    make_repo(office.shop)
    await teach(office)
    shutil.rmtree(office.shop)
    make_repo(office.shop, {"other.txt": "Other.\n"})
    assert "nightdesk memory retire shop" in (await after_a_start(office))[1]


async def test_it_follows_a_restore_into_another_home_and_repository(office):
    make_repo(office.shop)
    await teach(office)
    await after_a_start(office)
    backup, clone = office.folder / "backup.tar.gz", office.folder / "clone"
    assert (await office.command("backup", backup))[0] == 0
    git(office.folder, "clone", "--quiet", office.shop, clone)
    office.home = Home(office.folder / "second")
    await nightdesk(office.home, "restore", backup, "--repository", f"shop={clone}")
    office.workspace["path"] = clone
    remembered, said = await after_a_start(office, "later")
    assert remembered and "memory" not in said
