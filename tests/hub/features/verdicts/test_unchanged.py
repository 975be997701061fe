"""A claim of success does not hide that a turn changed nothing, or that the agent's own check failed."""

import pytest

from hub.store.models import Turn
from tests.kit.campaigns import STATIC_APP
from tests.kit.proof import STOCK, change, writes
from tests.kit.repos import make_repo, write
from tests.kit.scripts import script

CLAIM = {"say": "All done."}
VERIFY = {"mcp": "verify"}
BANNER = {"mcp": "verify", "arguments": {"checks": '[[check]]\nname = "the banner"\nroute = "/"\ntext = "Sale"\n'}}
PAGE = {"proof.toml": f'{STATIC_APP}routes = ["/"]\n', "index.html": "<h1>The shop</h1><p>Oak and ash.</p>"}


async def last_status():
    return (await Turn.all().order_by("-id").first()).status


async def test_a_check_that_the_agent_tried_and_left_out_is_told(office):
    make_repo(office.shop, PAGE)
    async with office.running():
        chat = office.chat()
        answer = await chat.ask(change("index.html", "<h1>The shop</h1><p>Oak, ash and elm.</p>", BANNER))
        assert "passed" in answer and "the banner" in answer.partition("do not hold on this tree")[2]

        footer = (await chat.ask(script(BANNER, CLAIM))).partition("All done.")[2]
        assert "changed nothing" in footer and "the banner" in footer
        assert await last_status() == "failed"

        assert await chat.ask("What is in stock?") == "echo: What is in stock?"
        assert await last_status() == "completed"


@pytest.mark.parametrize("make", [make_repo, write], ids=["git", "plain"])
async def test_an_edit_that_fails_its_check_and_is_taken_back_is_not_done(office, make):
    make(office.shop, STOCK)
    office.settings["proof"] = {"attempts": 1}
    (light := office.folder / "light").touch()
    steps = [writes("stock.txt", "none\n"), VERIFY, writes("stock.txt", "full\n")]
    if make is write:
        write(office.shop, {"check.sh": f"test ! -f {light}\n"})
        steps = [VERIFY]
    async with office.running():
        footer = (await office.chat().ask(script(*steps, CLAIM))).partition("All done.")[2]
        assert "changed nothing" in footer and "**stock**" in footer
        assert await last_status() == "failed"


async def test_a_call_that_ends_in_an_error_counts_until_one_passes(office):
    make_repo(office.shop, STOCK)
    refused = {"mcp": "verify", "arguments": {"checks": '[[check]]\nrun = "true"\n'}}
    async with office.running():
        footer = (await office.chat().ask(script(refused, CLAIM))).partition("All done.")[2]
        assert "changed nothing" in footer and "takes no" in footer
        assert (await office.chat().ask(script(refused, VERIFY, CLAIM))).endswith("All done.")
        assert await last_status() == "completed"


async def test_an_edit_that_failed_is_told_with_no_check_too(office):
    make_repo(office.shop, STOCK)
    edit = {"tool": "Edit stock.txt", "kind": "edit", "status": "failed"}
    async with office.running():
        assert "passed" in await office.chat().ask(change("stock.txt", "full up\n", edit))
        assert "changed nothing: the agent's last edit failed" in await office.chat().ask(script(edit, CLAIM))
        assert await last_status() == "failed"
