"""A workspace whose remote is on the loopback GitHub."""

from contextlib import asynccontextmanager

from hub.store.models import CheckoutRow
from hub.testing import until
from tests.fakes.github import REPOSITORY, TOKEN, FakeGitHub
from tests.kit.hub import settled
from tests.kit.proof import STOCK, change
from tests.kit.repos import git, make_repo

REVIEWED = "pull request has news"
"""Matches the prompt that brings reviews and failed checks to the agent."""


@asynccontextmanager
async def on_github(office, files=STOCK):
    make_repo(office.shop, files)
    async with FakeGitHub(office.folder, office.shop) as github:
        git(office.shop, "remote", "add", "origin", github.remote)
        office.settings["proof"] = {"attempts": 1}
        office.settings["github"] = {"api_url": github.api_url, "token": TOKEN, "poll": "1s"}
        office.settings["github"]["repositories"] = {"shop": REPOSITORY}
        yield github
        assert not github.violations


async def open_one(chat, stock="full to the brim\n"):
    """Gives the answer to `!pr`."""
    await chat.ask(change("stock.txt", stock))
    return await chat.ask("!pr Restock")


async def looked(github):
    """Waits for one whole look at the pull request that began after now, and for what it set off."""
    start = len(github.requests)
    await until(lambda: sum(path.endswith("/reviews") for _, path, _ in github.requests[start:]) >= 2)
    await settled()


async def retired():
    await until(lambda: CheckoutRow.exists(retired=True))
