"""Work that is on no branch, through a backup and a restore."""

import shutil

import pytest

from hub.settings.home import Home
from tests.hub.engine.turns.test_saving import files, run
from tests.hub.ops.rig import nightdesk
from tests.kit.repos import git, make_repo, write

pytestmark = pytest.mark.sqlite


@pytest.fixture
def shop(office):
    make_repo(office.shop, {"README.md": "A shop.\n", ".gitignore": "*.csv\n"})
    git(office.folder, "clone", "--quiet", "--no-local", office.shop, "pristine")
    return office.shop


async def move_to_a_new_machine(office):
    """Gives what the backup said."""
    file = office.folder / "backup.tar.gz"
    said = (await nightdesk(office.home, "backup", file)).output
    shutil.rmtree(office.home.root)
    if (office.folder / "pristine").exists():
        shutil.rmtree(office.shop)
        (office.folder / "pristine").rename(office.shop)
    office.home = Home(office.folder / "new")
    await nightdesk(office.home, "restore", file)
    return said


async def test_wiped_and_ignored_work_can_be_brought_back_after_a_restore(office, shop):
    chat = office.chat()
    async with office.running():
        await chat.ask(run("echo total > cart.py; echo 1,2 > survey.csv"))
        await chat.ask(run("git stash -qu"))
    assert "this backup lacks a stash" in await move_to_a_new_machine(office)
    async with office.running():
        await chat.ask("!undo")
        assert (await chat.ask(run("cat cart.py survey.csv"))).startswith("total\n1,2\n")


async def test_a_plain_folders_undo_survives_a_restore(office):
    chat = office.chat()
    write(office.shop, {"guide.md": "guide"})
    async with office.running():
        await chat.ask(run("rm guide.md"))
    await move_to_a_new_machine(office)
    async with office.running():
        await chat.ask("!undo")
    assert (office.shop / "guide.md").read_text() == "guide"


async def test_a_backup_takes_a_checkout_whose_save_failed(office, shop):
    chat = office.chat()
    write(shop, {".git/refs/nightdesk-saves": ""})
    async with office.running():
        assert "could not be saved" in await chat.ask(run("echo total > cart.py"))
    assert "holds its whole checkout" in await move_to_a_new_machine(office)
    async with office.running():
        await chat.wait_for("The work is now saved.")
    assert "cart.py" in files(shop)


async def test_a_backup_has_the_running_hub_save_first(office, shop, monkeypatch):
    monkeypatch.setattr("hub.engine.turns.saves._RETRY_WAITS", ())
    write(shop, {".git/refs/nightdesk-saves": ""})
    async with office.running():
        await office.chat().ask(run("echo total > cart.py"))
        write(shop, {".git/refs/nightdesk-saves": None})
        assert "not yet saved" not in (await nightdesk(office.home, "backup", office.folder / "b.tar.gz")).output
        assert "cart.py" in files(shop)
