"""A git workspace, as someone in the chat meets it."""

from pathlib import Path

import pytest

from hub.store.models import CheckoutRow
from hub.testing import SkippingClock, until
from tests.kit.repos import commit, git, make_repo, write
from tests.kit.scripts import script

COMMIT = "git add -A && git -c user.name=A -c user.email=a@example.org commit -qm Work"


@pytest.fixture
def shop(office):
    return make_repo(office.shop)


def branches(shop):
    return git(shop, "branch", "--list", "--format=%(refname:lstrip=2)", "nightdesk/*").split()


async def test_each_session_works_on_its_own_branch_and_the_operators_files_stay(office, shop):
    chat, other = office.chat(), office.chat("other")
    async with office.running():
        answer = await chat.ask(script({"write": "cart.py", "text": "total = 1\n"}, {"say": "Written."}))
        [branch] = branches(shop)
        said, unverified, changed = answer.split("\n\n")
        assert (said, changed) == ("Written.", f"1 changed file on `{branch}`. `!diff` shows them.")
        assert "unverified" in unverified
        assert branch in await chat.ask("!status")
        assert "+total = 1" in await chat.ask("!diff")
        assert await chat.ask("thanks") == "echo: thanks"

        assert await other.ask(script({"run": "ls"})) == "README.md\n"
        assert await other.ask("!diff") == "Nothing has changed yet."
    assert git(shop, "show", f"{branch}:cart.py") == "total = 1"
    assert (git(shop, "status", "--porcelain"), git(shop, "branch", "--show-current")) == ("", "main")


async def test_work_starts_from_the_fetched_base_and_sync_merges_it_again(office):
    origin, chat = make_repo(office.folder / "origin"), office.chat()
    git(office.folder, "clone", "--quiet", origin, office.shop)
    office.workspace["base"] = "origin/main"
    commit(origin, {"news.txt": "one"})
    async with office.running():
        assert await chat.ask(script({"run": "cat news.txt"})) == "one"
        assert await chat.ask("!sync") == "Already up to date with `origin/main`."
        commit(origin, {"news.txt": "two"})
        assert await chat.ask("!sync") == "Merged `origin/main`."
        assert (await chat.ask(script({"run": "cat news.txt; echo mine > news.txt"}))).startswith("two")
        commit(origin, {"news.txt": "three"})
        assert "left a conflict in `news.txt`" in await chat.ask("!sync")
        assert "The last turn failed" in await chat.ask("!status")


async def test_new_from_a_branch_and_from_one_that_does_not_exist(office, shop):
    chat = office.chat()
    git(shop, "switch", "--quiet", "-c", "release")
    commit(shop, {"version.txt": "2.0"})
    git(shop, "switch", "--quiet", "main")
    async with office.running():
        assert "no branch or commit relaese" in await chat.ask("!new --from relaese")
        assert "`release`" in await chat.ask("!new —from release")
        assert await chat.ask(script({"run": "cat version.txt"})) == "2.0"
    assert len(office.prompts) == 1


async def test_copy_env_and_setup_make_the_checkout_ready_and_leak_nothing(office, shop):
    chat = office.chat()
    commit(shop, {".gitignore": "built\n"})
    write(shop, {".env": "API_KEY=quince-and-medlar\n"})
    office.workspace |= {"copy": [".env"], "env": {"FLAVOUR": "plum"}, "setup": "echo $FLAVOUR >> built"}
    async with office.running():
        assert await chat.ask(script({"run": "cat .env built; echo $FLAVOUR"})) == "API_KEY=[redacted]\nplum\nplum\n"
        assert await chat.ask(script({"run": "cat built"})) == "plum\n"
        assert await chat.ask("!diff") == "Nothing has changed yet."


async def test_a_setup_that_fails_is_said_and_no_agent_is_asked(office, shop):
    office.workspace["setup"] = "echo the cupboard is bare; exit 3"
    async with office.running():
        assert "the cupboard is bare" in await office.chat().ask("hello")
    assert office.prompts == []


async def test_what_a_stopped_turn_wrote_is_saved(office, shop):
    chat = office.chat()
    async with office.running():
        await chat.say(script({"write": "half.py", "text": "half"}, {"say": "Begun."}, {"sleep": 600}))
        await chat.wait_for("Begun.")
        assert "+half" in await chat.ask("!diff")
        await chat.ask("!stop")
        [branch] = await until(lambda: branches(shop))
    assert git(shop, "show", f"{branch}:half.py") == "half"


async def test_an_idle_checkout_goes_and_comes_back_with_its_work(office, shop):
    chat, clock = office.chat(), SkippingClock()
    async with office.running(clock) as hub:
        await chat.ask(script({"run": f"echo kept > a.txt && {COMMIT} && echo loose > b.txt"}))
        folder = Path(office.requests()[0]["cwd"])
        await hub.checkouts.sweep()
        assert folder.exists()

        clock.skip(8 * 86400)
        await until(lambda: CheckoutRow.exists(retired=True))
        assert not folder.exists()
        assert (await chat.ask(script({"run": "cat a.txt b.txt"}))).startswith("kept\nloose\n")
    assert "[hand-over]" in office.prompts[1]


async def test_a_turn_that_arrives_during_the_clean_up_finds_things_as_that_left_them(office, shop):
    chat = office.chat()
    async with office.running() as hub:
        await chat.ask("hello")
        row, retire, sent = await CheckoutRow.get(), hub.runner.retire, []

        async def retire_as_a_message_comes(checkout):
            sent.append(await chat.say("again"))
            await until(lambda: hub.queue.running(row.id))
            return await retire(checkout)

        hub.runner.retire = retire_as_a_message_comes
        await hub.checkouts.retire(row)
        assert await chat.answer(sent[0]) == "echo: again"
        assert not (await CheckoutRow.get()).retired
