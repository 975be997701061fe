"""`backup` and `restore`, ended with `kill -9` before each of their changes to the disk."""

import itertools
import shutil

import pytest

from hub.core.errors import NightdeskError
from hub.settings.home import Home
from hub.store.lock import lock_complete_home
from hub.store.models import CheckoutRow
from tests.hub.ops.rig import nightdesk, refusal
from tests.kit.kill_points import killed_at
from tests.kit.repos import git, make_repo, write
from tests.kit.scripts import script

pytestmark = pytest.mark.sqlite


@pytest.fixture
async def archive(office, tmp_path):
    make_repo(office.shop)
    async with office.running():
        await office.chat().ask(script({"write": "cart.py", "text": "unmerged"}))
    await nightdesk(office.home, "backup", tmp_path / "whole.tar.gz")
    return tmp_path / "whole.tar.gz"


def names_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.suffix != ".lock"}


async def kill_backup_once_it_has_a_copy(home, folder):
    for point in itertools.count(1):
        assert await killed_at(point, home, "backup", folder / "killed.tar.gz")
        if list(folder.rglob("nightdesk.db")):
            return


async def test_the_next_backup_clears_up_wherever_the_kill_fell_and_wherever_it_writes(office, archive, tmp_path):
    (first := tmp_path / "first").mkdir()
    (second := tmp_path / "second").mkdir()
    before = names_in(office.home.root)
    for point in itertools.count(1):
        if not await killed_at(point, office.home, "backup", "--force", first / "a.tar.gz"):
            break
        await nightdesk(office.home, "backup", "--force", second / "b.tar.gz")
        assert names_in(first) <= {"a.tar.gz"}
        assert names_in(second) == {"b.tar.gz"}
        assert names_in(office.home.root) == before
    assert point > 10


async def test_the_next_start_clears_up_after_a_killed_backup(office, archive, tmp_path):
    (folder := tmp_path / "safe").mkdir()
    await kill_backup_once_it_has_a_copy(office.home, folder)
    async with office.running():
        assert names_in(folder) == set()


async def test_what_the_first_release_left_is_cleared_and_a_folder_of_the_operators_is_not(office, archive, tmp_path):
    theirs = {".backup-20261231/home/notes.txt": "mine", ".backup-old/work/a": "mine"}
    write(folder := tmp_path / "safe", theirs | {".backup-k3x_9ab1/home/nightdesk.db": "a copy"})
    await nightdesk(office.home, "backup", folder / "a.tar.gz")
    assert {name for name in names_in(folder) if (folder / name).is_file()} == {*theirs, "a.tar.gz"}

    home = Home(tmp_path / "new")
    write(home.root, {".restoring-k3x_9ab1/home/nightdesk.db": "a copy"})
    await nightdesk(home, "restore", archive)
    assert list(home.root.rglob("nightdesk.db")) == [home.database]


async def test_the_next_restore_works_wherever_the_kill_fell_and_no_hub_starts_before_it(office, archive, tmp_path):
    office.home = home = Home(tmp_path / "new")
    await nightdesk(home, "restore", archive)
    whole = names_in(home.root)
    for point in itertools.count(1):
        shutil.rmtree(home.root)
        if not await killed_at(point, home, "restore", archive):
            break
        if names_in(home.root) == whole:
            continue
        if names_in(home.root):
            with pytest.raises(NightdeskError, match="nightdesk restore"), lock_complete_home(home):
                pass
        await nightdesk(home, "restore", archive)
        assert names_in(home.root) == whole
    assert point > 10
    async with office.running():
        assert "unmerged" in await office.chat().ask(script({"run": "cat cart.py"}))


async def test_half_a_home_is_refused_and_a_restore_then_removes_only_its_own(office, archive, tmp_path):
    async with office.store():
        branch = (await CheckoutRow.get()).branch
    office.home = home = Home(tmp_path / "new")
    for point in itertools.count(1):
        shutil.rmtree(home.root, ignore_errors=True)
        assert await killed_at(point, home, "restore", archive)
        if home.config.exists():
            break
    async with office.process() as hub:
        assert hub.returncode == 1
    assert "did not finish" in office.output and "nightdesk restore" in office.output
    assert "did not finish" in await refusal(home, "backup")

    write(home.root, {"mine.txt": "added since"})
    assert "is not empty (it holds mine.txt)" in await refusal(home, "restore", archive)
    (home.root / "mine.txt").unlink()

    # As when git is killed too, while it makes the refs.
    git(office.shop, "update-ref", "-d", f"refs/heads/{branch}")
    write(office.shop, {f".git/refs/heads/{branch}.lock": ""})
    await nightdesk(home, "restore", archive)
    assert git(office.shop, "rev-parse", "--verify", f"refs/heads/{branch}")
