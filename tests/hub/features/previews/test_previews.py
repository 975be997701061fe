"""A preview is served to those who may see its thread, and to nobody else."""

import re
import sys

import aiohttp
from yarl import URL

from hub.core.turns import Role
from hub.engine.http.access import KEY_HEADER
from hub.engine.http.viewer import Viewer
from hub.testing import SkippingClock, until
from tests.fakes.slack import FakeSlack
from tests.hub.proof.kit import processes_in
from tests.hub.sandbox.conftest import require_sandbox
from tests.kit.repos import make_repo

SERVER = """
import os, sys
from aiohttp import web

async def answer(request):
    if request.path == "/socket":
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        async for message in socket:
            await socket.send_str(message.data.upper())
        return socket
    api = f"http://127.0.0.1:{os.environ['PORT_API']}/items"
    response = web.json_response({"server": sys.argv[1], "path": request.path, "api": api, **request.cookies})
    response.set_cookie("nightdesk-preview", "planted")
    if request.path == "/log-in":
        response.set_cookie("session", "mira", path="/account", domain="localhost")
    return response

app = web.Application()
app.router.add_get("/{path:.*}", answer)
web.run_app(app, host="127.0.0.1", port=int(sys.argv[2]))
"""
PROOF = f"""
[app]
start = "{sys.executable} server.py app $PORT"

[[service]]
name = "api"
start = "{sys.executable} server.py api $PORT_API"
"""


def browser():
    return aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True))


async def enter(hub, office, client, user, link):
    """Signs in to the dashboard, and does what its page does. Returns the entrance, or None."""
    code = hub.server.link_for_chat(Viewer("slack", user, "Mira")).rpartition("/")[2]
    key = (await (await client.post(f"{office.url}/sign-in", json={"code": code})).json())["key"]
    answer = await client.post(f"{office.url}/api/v1/previews/{URL(link).name}", headers={KEY_HEADER: key})
    return (await answer.json()).get("url")


async def test_a_preview_from_its_link_to_its_end(office):
    await require_sandbox(office.home)
    make_repo(office.shop, {"server.py": SERVER, "proof.toml": PROOF})
    office.agent["sandbox"] = "required"
    office.workspace["readable"] = [sys.prefix, sys.base_prefix]
    office.settings["previews"] = {"listen": "127.0.0.1:0", "idle": "10m", "lifetime": "1h"}
    clock = SkippingClock()
    async with FakeSlack() as slack, browser() as member, browser() as other:
        office.connect(slack)
        async with office.running(clock) as hub:
            await slack.wait_for(await slack.direct("!preview"), "link works for 1h")
            (link,) = [each for shown in slack.shown for each in shown.links if re.search("/open/", each)]
            root = URL(link).origin()
            assert root != URL(office.url).origin()

            assert [(await other.get(url)).status for url in (link, root, root / "socket")] == [401, 401, 401]
            await hub.people.grant("slack", "U0OTHER", "Ida", Role.ASKER)
            assert await enter(hub, office, other, "U0OTHER", link) is None

            entrance = await enter(hub, office, member, slack.user, link)
            page = await (await member.get(entrance)).json()
            assert page.keys() == {"server", "path", "api"} and page["server"] == "app"
            assert (await other.get(entrance)).status == 401
            assert URL(page["api"]).origin() == root
            of_api = await (await member.get(page["api"])).json()
            assert (of_api["server"], of_api["path"]) == ("api", "/items")
            assert (await other.get(page["api"])).status == 401
            assert (await member.get(root, headers={"Origin": "http://example.org"})).status == 403
            async with member.ws_connect(root / "socket") as socket:
                await socket.send_str("oak")
                assert await socket.receive_str() == "OAK"

            clock.skip(601)
            await until(lambda: not processes_in(office.home.evidence))
            assert (await member.get(root)).status == 200
            clock.skip(3600)
            assert [(await member.get(url)).status for url in (root, link)] == [401, 404]
            await until(lambda: not processes_in(office.home.evidence))


async def test_a_websocket_counts_as_use_and_closes_when_its_member_loses_the_right(office):
    make_repo(office.shop, {"server.py": SERVER, "proof.toml": PROOF})
    office.settings["previews"] = {"listen": "127.0.0.1:0", "idle": "10m"}
    async with FakeSlack() as slack, browser() as member:
        office.connect(slack)
        async with office.running(clock := SkippingClock()) as hub:
            await slack.wait_for(await slack.mention("!preview"), "link works for")
            (link,) = [each for shown in slack.shown for each in shown.links if "/open/" in each]
            await hub.people.grant("slack", "U0OTHER", "Ida", Role.APPROVER)
            await member.get(await enter(hub, office, member, "U0OTHER", link))
            async with member.ws_connect(URL(link).origin() / "socket") as socket:
                for _ in range(4):
                    clock.skip(400)
                    await socket.send_str("oak")
                    assert await socket.receive_str() == "OAK"
                await hub.people.grant("slack", "U0OTHER", "Ida", None)
                clock.skip(5)
                assert (await socket.receive(timeout=20)).type is aiohttp.WSMsgType.CLOSE


async def test_an_app_gets_its_own_cookies_and_not_those_of_an_earlier_preview_or_of_the_host(office):
    make_repo(office.shop, {"server.py": SERVER, "proof.toml": PROOF})
    office.settings["previews"] = {"listen": "127.0.0.1:0"}
    async with office.running(), browser() as member:

        async def new_link():
            return URL(re.search(r"http://[^>\s]+/open/\w+", await office.chat().ask("!preview"))[0])

        async def cookies_on_entering(link):
            _, entrance = await office.api("POST", f"previews/{link.name}")
            return (await (await member.get(entrance["url"])).json()).keys() - {"server", "path", "api"}

        link = await new_link()
        member.cookie_jar.update_cookies({"wiki": "secret"}, link.origin())
        assert await cookies_on_entering(link) == set()
        await member.get(link.origin() / "log-in")
        member.cookie_jar.update_cookies({"by_script": "dark"}, link.origin())
        assert await cookies_on_entering(link) == {"session", "by_script"}
        for site, status in (("same-origin", 200), ("cross-site", 403)):
            assert (
                await member.get(link.origin(), headers={"Origin": "null", "Sec-Fetch-Site": site})
            ).status == status

        assert await cookies_on_entering(await new_link()) == set()
        assert {each.key for each in member.cookie_jar} == {"wiki", "by_script", "nightdesk-preview"}


async def test_with_no_app_or_one_that_does_not_start_the_thread_is_told(office):
    make_repo(office.shop)
    office.settings["previews"] = {"listen": "127.0.0.1:0"}
    async with office.running():
        chat = office.chat()
        assert "no app to show" in await chat.ask("!preview")
        (folder,) = [each for each in office.folder.glob("*/checkouts/*") if each.is_dir()]
        (folder / "proof.toml").write_text('[app]\nstart = "echo out of oak; false"')
        assert "out of oak" in await chat.ask("!preview")
        assert "There is no preview" in await chat.ask("!preview stop")
