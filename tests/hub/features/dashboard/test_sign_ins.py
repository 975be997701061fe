"""A member's sign-ins end when they are removed, and stay ended when they are let in again."""

import asyncio

import aiohttp
import pytest

from hub.core.turns import Role
from hub.engine.http.viewer import Viewer
from tests.fakes.slack import FakeSlack
from tests.hub.features.dashboard.test_members import sign_in


@pytest.fixture
async def slack(office):
    async with FakeSlack() as platform:
        office.connect(platform)
        yield platform


def link_for(hub, user):
    return hub.server.link_for_chat(Viewer("slack", user, "Mira"))


async def status_of(call):
    return (await call("GET", "dashboard/overview"))[0]


async def set_allowed(office, users):
    office.settings["channels"]["slack"]["allow"] = users
    office.write_settings()
    status, answer = await office.api("POST", "reload")
    assert status == 200, answer


@pytest.mark.parametrize("way", ["command", "api", "reload"])
async def test_removal_ends_sign_ins_unused_links_and_an_open_wait(office, slack, way):
    mira = slack.stranger
    async with office.running() as hub:

        async def let_in():
            if way == "reload":
                await set_allowed(office, [slack.user, mira])
            else:
                await hub.people.grant("slack", mira, "Mira", Role.APPROVER)

        await let_in()
        call = await sign_in(office, link_for(hub, mira))
        colleague = await sign_in(office, link_for(hub, slack.user))
        unused = link_for(hub, mira)
        cursor = (await call("GET", "dashboard/changes"))[1]["cursor"]
        waiting = asyncio.create_task(call("GET", f"dashboard/changes?cursor={cursor}"))
        assert await status_of(call) == 200

        if way == "command":
            await slack.wait_for(await slack.direct(f"!people remove slack:{mira}"), "no longer allowed")
        elif way == "api":
            assert (await office.api("DELETE", f"people/slack:{mira}"))[0] == 200
        else:
            await set_allowed(office, [slack.user])
        await let_in()

        assert await status_of(call) == 401
        async with aiohttp.request("POST", f"{office.url}/sign-in", json={"code": unused.rpartition("/")[2]}) as late:
            assert late.status == 403
        # A command is itself a change, and so may end the wait before the removal.
        assert "viewer" not in (await waiting)[1] or way == "command"
        assert await status_of(await sign_in(office, link_for(hub, mira))) == 200
        assert await status_of(colleague) == 200
        assert await status_of(call) == 401


async def test_a_sign_in_outlasts_a_restart_but_not_one_without_the_member(office, slack):
    channel = office.settings["channels"]["slack"]
    async with office.running() as hub:
        removed = await sign_in(office, link_for(hub, slack.colleague))
        kept = await sign_in(office, link_for(hub, slack.user))
    channel["allow"] = [slack.user]
    async with office.running():
        pass
    channel["allow"] = [slack.user, slack.colleague]
    async with office.running():
        assert [await status_of(removed), await status_of(kept)] == [401, 200]


async def test_a_paired_members_sign_in_ends_with_their_channel(office, slack):
    async with office.running() as hub:
        await hub.people.grant("slack", slack.stranger, "Mira", Role.ASKER)
        call = await sign_in(office, link_for(hub, slack.stranger))
    office.settings["channels"].clear()
    async with office.running():
        assert await status_of(call) == 401
    office.connect(slack)
    async with office.running():
        assert await status_of(call) == 401
