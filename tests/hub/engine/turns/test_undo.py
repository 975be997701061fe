"""`!undo`, on a branch and in a plain folder."""

import os
import shutil

import pytest

from hub.engine.turns.checkouts import as_checkout
from hub.execution.runner.errors import RunnerError
from hub.execution.runner.local import file_saves, limits
from hub.store.models import CheckoutRow
from tests.hub.engine.turns.test_saving import COMMIT, branch, files, run
from tests.kit.repos import commit, git, make_repo, write


@pytest.fixture
def shop(office):
    return make_repo(office.shop, {"README.md": "A shop.\n", ".gitignore": "*.csv\n"})


def contents(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("wipe", "lost"),
    [
        ("git reset -q --hard main", "`README.md`, `cart.py`"),
        ("git stash -q", "`README.md`"),
        ("git stash -qu", "`README.md`, `draft.py`"),
        ("git switch -qf main", "`README.md`, `cart.py`"),
        ("git clean -qfdx", "`draft.py`"),
    ],
)
async def test_wiped_work_is_named_and_comes_back_with_its_commits(office, shop, wipe, lost):
    chat = office.chat()
    look = run("git branch --show-current; git log --format=%s; git status --short; cat README.md survey.csv")
    async with office.running():
        await chat.ask(run(f"echo a > cart.py && {COMMIT}; echo b > README.md; echo c > draft.py; echo d > survey.csv"))
        state, saved = await chat.ask(look), git(shop, "rev-parse", branch(shop))
        assert f"dropped the earlier work on {lost}. `!undo` brings it back." in await chat.ask(run(wipe))
        git(shop, "reflog", "expire", "--expire=now", "--all")
        git(shop, "gc", "--quiet", "--prune=now")
        await chat.ask("what happened?")
        assert (await chat.ask("!undo")).startswith("Undone.")
        assert git(shop, "rev-parse", branch(shop)) == saved
        assert await chat.ask(look) == state
    assert "Undone." in office.prompts[-1]


async def test_an_undo_is_undone_by_the_next_and_may_go_further_back(office, shop):
    chat = office.chat()
    async with office.running():
        assert "nothing to undo" in await chat.ask("!undo")
        await chat.ask(run("echo 1 > one.py"))
        assert "dropped" not in await chat.ask(run(f"echo 2 > two.py; mv one.py first.py; {COMMIT}"))
        after_two = git(shop, "rev-parse", branch(shop))
        await chat.ask("!undo")
        assert files(shop) == [".gitignore", "README.md", "one.py"]
        assert await chat.ask(run("ls")) == "README.md\none.py\n"
        await chat.ask("!undo")
        assert git(shop, "rev-parse", branch(shop)) == after_two
        assert "\n4. " in await chat.ask("!undo list")
        assert "Only 4 turns" in await chat.ask("!undo 5")
        assert "Write `!undo`" in await chat.ask("!undo everything")
        await chat.ask("!undo 4")
        assert git(shop, "rev-parse", branch(shop)) == git(shop, "rev-parse", "main")
        assert await chat.ask("!diff") == "Nothing has changed yet."


@pytest.mark.parametrize("theirs", ["news.txt", "README.md"])
async def test_a_sync_is_undone_with_its_base_even_in_a_conflict(office, shop, theirs):
    chat = office.chat()
    async with office.running():
        await chat.ask(run(f"echo mine > README.md && {COMMIT}"))
        commit(shop, {theirs: "theirs\n"})
        await chat.ask("!sync")
        await chat.ask("!undo")
        assert await chat.ask(run("ls; cat README.md; git status --short")) == "README.md\nmine\n"
        assert (await chat.ask("!diff")).startswith("1 changed file")


async def test_a_plain_folder_gets_back_what_a_turn_removed_and_keeps_the_operators_edits(office):
    chat, shop = office.chat(), office.shop
    write(
        shop, {"docs/guide.md": "guide", "docs/run.sh": "run", "a.txt": "a", "b.txt": "b", "node_modules/x": "x" * 9999}
    )
    (shop / "docs/run.sh").chmod(0o755)
    (shop / "docs/link").symlink_to("guide.md")
    make_repo(shop / "docs/tool")
    before = contents(shop / "node_modules")
    async with office.running():
        answer = await chat.ask(run("rm -rf docs; echo new > new.txt; echo agent | tee a.txt > b.txt"))
        assert "Deleted during this turn: `docs/guide.md`" in answer
        write(shop, {"b.txt": "the operator's", "mine.txt": "mine"})
        assert "have changed since or were not saved: `b.txt`" in await chat.ask("!undo")
        assert sorted(path.name for path in shop.iterdir()) == ["a.txt", "b.txt", "docs", "mine.txt", "node_modules"]
        assert [(shop / name).read_text() for name in ("a.txt", "b.txt", "docs/link")] == [
            "a",
            "the operator's",
            "guide",
        ]
        assert os.access(shop / "docs/run.sh", os.X_OK)
        assert git(shop / "docs/tool", "log", "--format=%s") == "Begin"
        await chat.ask("!undo")
        assert (shop / "new.txt").exists()
        assert not (shop / "docs/guide.md").exists()
    assert contents(shop / "node_modules") == before
    assert not [file for file in office.home.saved_files.glob("*/*") if file.stat().st_size == 9999]


async def test_an_undo_writes_through_no_link(office):
    chat, outside = office.chat(), office.folder / "outside"
    outside.mkdir()
    write(office.shop, {"docs/guide.md": "guide"})
    async with office.running():
        await chat.ask(run(f"rm -r docs; ln -s {outside} docs"))
        await chat.ask("!undo")
    assert contents(office.shop) == {"docs/guide.md": "guide"}
    assert not (office.shop / "docs").is_symlink()
    assert contents(outside) == {}


async def test_a_shared_repository_gets_its_branch_back_and_a_mere_look_is_no_change(office, shop):
    chat, head = office.chat(), commit(shop, {"cart.py": "total\n"})
    office.workspace["isolation"] = "none"
    async with office.running():
        await chat.ask(run("git reset -q --hard HEAD^"))
        await chat.ask(run("touch README.md; git status"))
        await chat.ask("!undo")
    assert (git(shop, "rev-parse", "HEAD"), git(shop, "status", "--porcelain")) == (head, "")


async def test_a_scratch_folder_is_undone_too(office):
    chat = office.chat()
    del office.workspace["path"]
    async with office.running():
        await chat.ask(run("echo kept > notes.txt"))
        await chat.ask(run("rm notes.txt"))
        await chat.ask("!undo")
        assert await chat.ask(run("cat notes.txt")) == "kept\n"


async def test_a_folder_too_large_to_save_is_asked_about_first(office, monkeypatch):
    monkeypatch.setattr(file_saves, "MOST_FILES", 5)
    chat = office.chat()
    office.workspace["mode"] = "trusted"
    write(office.shop, {f"{number}.txt": "x" for number in range(9)})

    async def ask_and_press(label):
        sent = await chat.say("hello")
        await chat.click(await chat.wait_for("Approval needed"), label)
        return await chat.answer(sent)

    async with office.running():
        assert "too large to save" in await ask_and_press("Deny")
        assert office.prompts == []
        assert "echo: hello" in await ask_and_press("Always allow")
        assert await office.chat("other").ask("again") == "echo: again"


async def test_a_flood_of_new_files_does_not_keep_a_removed_one_from_coming_back(office, monkeypatch):
    monkeypatch.setattr(file_saves, "MOST_FILES", 5)
    chat = office.chat()
    write(office.shop, {"zebra.txt": "stripes", "yak.txt": "hair"})
    async with office.running():
        answer = await chat.ask(run("rm zebra.txt; for n in $(seq 20); do touch $n.log; done"))
        assert "Deleted during this turn: `zebra.txt`." in answer
        await chat.ask("!undo")
    assert [(office.shop / name).read_text() for name in ("zebra.txt", "yak.txt")] == ["stripes", "hair"]


@pytest.mark.parametrize("hide", ["echo lib >> .gitignore", "git init -q lib"])
async def test_work_that_a_turn_hid_from_git_survives_the_undo(office, shop, hide):
    chat = office.chat()
    async with office.running():
        await chat.ask(run("mkdir lib; echo draft > lib/draft.py"))
        await chat.ask(run(hide))
        for _ in range(3):
            assert ".git/" not in await chat.ask("!undo")
            assert await chat.ask(run("cat lib/draft.py")) == "draft\n"
    assert "lib/draft.py" in files(shop)


async def test_an_undo_deletes_nothing_that_setup_made_and_says_what_it_cannot_bring_back(office, shop):
    write(shop, {"keys.csv": "key\n"})
    office.workspace |= {"copy": ["keys.csv"], "setup": "echo seed | tee one.csv > two.csv; sleep 0.02"}
    chat = office.chat()
    async with office.running():
        await chat.ask(run("echo more >> one.csv"))
        assert "were not saved: `one.csv`" in await chat.ask("!undo")
        await chat.ask(run("rm .gitignore"))
        await chat.ask("!undo")
        assert await chat.ask(run("cat one.csv two.csv")) == "seed\nmore\nseed\n"
        await chat.ask(run("git clean -qfdx"))
        answer = await chat.ask("!undo")
        assert "Undone in part" in answer and "make this again: `two.csv`" in answer
        assert await chat.ask(run("cat keys.csv one.csv")) == "key\nseed\nmore\n"


async def test_an_ignored_file_whose_name_is_no_utf8_comes_back(office, shop):
    chat = office.chat()
    async with office.running():
        await chat.ask(run(r"""echo odd > "$(printf '\377').csv" """))
        await chat.ask(run("rm *.csv"))
        assert r"This changed `\xff.csv`" in await chat.ask("!undo")
        assert await chat.ask(run("cat *.csv")) == "odd\n"


async def test_an_undo_does_not_claim_a_file_that_was_too_large_to_save(office, shop, monkeypatch):
    monkeypatch.setattr(limits, "LARGEST_FILE", 1000)
    chat = office.chat()
    async with office.running():
        await chat.ask(run("seq 1000 > dump.bin; echo a > cart.py"))
        answer = await chat.ask("!undo")
        assert "Undone in part" in answer and "no save holds it: `dump.bin`" in answer
        assert "`dump.bin` is gone. It was in no save" in await chat.ask(run("rm dump.bin"))


async def test_an_undo_says_that_the_copies_of_ignored_files_are_gone(office, shop):
    chat = office.chat()
    async with office.running():
        await chat.ask(run("echo 1,2 > survey.csv"))
        await chat.ask(run("rm survey.csv"))
        shutil.rmtree(office.home.saved_files)
        assert "Files that git ignores are not put back" in await chat.ask("!undo")


async def test_a_turn_during_an_open_conflict_is_undone_to_that_conflict(office, shop):
    chat = office.chat()
    look = run("git status --short; git rev-parse HEAD MERGE_HEAD; cat README.md draft.py")
    async with office.running():
        await chat.ask(run(f"echo mine > README.md && {COMMIT}"))
        commit(shop, {"README.md": "theirs\n", "news.txt": "news\n"})
        await chat.ask("!sync")
        await chat.ask(run("echo draft > draft.py; git add draft.py"))
        state = await chat.ask(look)
        await chat.ask(run(f"git rm -qf draft.py; echo wrong > README.md; {COMMIT}"))
        await chat.ask("!undo")
        assert await chat.ask(look) == state.replace("UU ", "AA ")
        assert git(shop, "show", f"{branch(shop)}:README.md") == "mine"
        await chat.ask(run(f"echo both > README.md; {COMMIT}"))
        assert (await chat.ask("!diff")).startswith("2 changed files")


@pytest.mark.parametrize("is_cleaned_up", [False, True])
async def test_a_link_in_place_of_a_subfolder_workspace_is_not_followed_and_can_be_undone(office, shop, is_cleaned_up):
    commit(shop, {"web/app.py": "app\n"})
    office.workspace["path"] = shop / "web"
    (outside := office.folder / "outside").mkdir()
    chat = office.chat()
    async with office.running() as hub:
        await chat.ask(run(f"cd ..; rm -r web; ln -s {outside} web"))
        row = await CheckoutRow.get()
        if is_cleaned_up:
            await hub.checkouts.retire(row)
        with pytest.raises(RunnerError, match="leads out of the repository"):
            await hub.runner.lay_files(as_checkout(row), "1", ())
        assert contents(outside) == {}
        await chat.ask("!undo")
        assert await chat.ask(run("cat app.py")) == "app\n"
