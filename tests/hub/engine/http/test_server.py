import asyncio
import logging

import aiohttp
from aiohttp import web

from hub.engine.feature import Feature
from hub.engine.http.access import KEY_HEADER, LINK_LIFETIME, SIGN_IN_LIFETIME, Authenticator
from hub.engine.http.routing import Route
from hub.testing import SkippingClock
from tests.kit.hub import TOKEN

MESSAGES = "/api/v1/chats/web/main/messages"


async def status_of(office, path, headers=None):
    async with aiohttp.request("GET", office.url + path, headers=headers, allow_redirects=False) as response:
        return response.status


async def follow(link):
    """Where it leads, and the headers that a signed-in page then sends."""
    async with aiohttp.request("GET", link, allow_redirects=False) as response:
        place, cookie = response.headers["Location"], next(iter(response.cookies.values()), None)
    return place, cookie and {"Cookie": f"{cookie.key}={cookie.value}", KEY_HEADER: place.partition("=")[2]}


async def test_only_the_token_opens_the_api(office):
    async with office.running():
        for value in ("", "Bearer", "Bearer wrong", "Bearer é", f"Basic {TOKEN}", f"Bearer {TOKEN}x"):
            assert await status_of(office, "/api/v1/sessions", {"Authorization": value}) == 401
        assert await status_of(office, f"/api/v1/no-such-route?token={TOKEN}") == 401
        assert await status_of(office, "/api/v1/sessions", {"Authorization": f"bearer {TOKEN}"}) == 200
        assert await status_of(office, "/healthz") == 200
        assert "post" in (await office.api("GET", "openapi.json"))[1]["paths"]["/api/v1/approvals/{id}"]


async def test_a_link_signs_in_once_and_the_cookie_alone_is_worth_nothing(office):
    clock = SkippingClock()
    async with office.running(clock) as hub:
        link, stale = hub.server.sign_in_link(), hub.server.sign_in_link()
        _, headers = await follow(link)
        assert await status_of(office, MESSAGES, headers) == 200
        for name, value in headers.items():
            assert await status_of(office, MESSAGES, {name: value}) == 401
        assert await follow(link) == ("./#spent", None)
        clock.skip(LINK_LIFETIME + 1)
        assert await follow(stale) == ("./#spent", None)
        clock.skip(SIGN_IN_LIFETIME)
        assert await status_of(office, MESSAGES, headers) == 401


async def test_signing_in_to_another_hub_on_the_host_signs_nobody_out(office):
    async with office.running() as hub:
        _, headers = await follow(hub.server.sign_in_link())
        jar = dict([headers["Cookie"].split("=")]) | {
            Authenticator("the demo's token", hub.clock).cookie_name: "theirs"
        }
        headers["Cookie"] = "; ".join(map("=".join, jar.items()))
        assert await status_of(office, MESSAGES, headers) == 200


async def test_every_error_has_the_same_shape(office):
    def add_routes(hub):
        async def broken(call):
            raise KeyError("an inner detail")

        async def moved(call):
            raise web.HTTPFound("/healthz")

        fails = Route("GET", "/broken", "Fails", broken, response=web.StreamResponse)
        redirects = Route("GET", "/moved", "Redirects", moved, response=web.StreamResponse)
        hub.install(Feature(name="faults", routes=[fails, redirects]))

    cases = [
        ("GET", "/api/v1/nothing", None, 404, "not_found"),
        ("GET", "/api/v1/chats/slack/C1/messages", None, 404, "not_found"),
        ("GET", f"/api/v1/blobs/{'0' * 64}", None, 404, "not_found"),
        ("GET", "/api/v1/blobs/..%2Ftoken", None, 400, "bad_input"),
        ("GET", f"{MESSAGES}?cursor=x", None, 400, "bad_input"),
        ("PUT", MESSAGES, None, 405, "method_not_allowed"),
        *(("POST", MESSAGES, body, 400, "bad_input") for body in (b"", b"\xff", b"[]", b'{"text": 1}', b"[" * 99_999)),
        ("POST", MESSAGES, b" " * 2**20 + b"{}", 413, "too_large"),
        ("GET", "/api/v1/broken", None, 500, "internal"),
    ]
    headers = {"Authorization": f"Bearer {TOKEN}"}
    async with office.running(built=add_routes), aiohttp.ClientSession(office.url, headers=headers) as session:
        for method, path, body, status, code in cases:
            async with session.request(method, path, data=body and aiohttp.BytesPayload(body)) as response:
                error = (await response.json())["error"]
                assert (response.status, error["code"], set(error)) == (status, code, {"code", "message"}), path
                assert "inner detail" not in error["message"]
                assert response.headers["X-Content-Type-Options"] == "nosniff"
        packed = headers | {"Content-Encoding": "gzip"}
        async with aiohttp.request("POST", office.url + MESSAGES, data=b"not packed", headers=packed) as response:
            assert (response.status, (await response.json())["error"]["code"]) == (400, "bad_input")
        assert await status_of(office, "/api/v1/moved", headers) == 302
        async with session.post(MESSAGES, data='{"text": "!help"}'.encode("utf-8-sig")) as response:
            assert response.status == 200


async def test_a_caller_that_hangs_up_is_no_error_of_the_hubs(office, caplog):
    began, ended = asyncio.Event(), asyncio.Event()

    async def read(request):
        began.set()
        try:
            return web.Response(body=await request.read())
        finally:
            ended.set()

    async with office.running(built=lambda hub: hub.server.app.router.add_post("/read", read)):
        _, caller = await asyncio.open_connection(*office.url.removeprefix("http://").split(":"))
        caller.write(b"POST /read HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\nhalf")
        await began.wait()
        caller.close()
        await ended.wait()
    assert not [record for record in caplog.records if record.levelno >= logging.ERROR]


async def test_a_browser_must_come_by_a_known_name_and_from_the_hubs_own_page(office):
    office.settings["server"]["public_url"] = "https://desk.example.org"
    async with office.running() as hub:
        _, signed_in = await follow(hub.server.sign_in_link().replace("https://desk.example.org", office.url))
        cases = [
            ({"Origin": office.url}, 200),
            ({"Origin": "https://desk.example.org"}, 200),
            ({"Host": "desk.example.org", "Origin": "https://desk.example.org"}, 200),
            ({"Host": "192.0.2.7:7474", "Origin": "http://192.0.2.7:7474"}, 200),
            ({"Host": "[::1]:7474"}, 200),
            ({"Host": "localhost:7474"}, 200),
            ({"Origin": "http://127.0.0.1:1"}, 403),
            ({"Origin": "https://desk.example.org:8443"}, 403),
            ({"Origin": "null"}, 403),
            ({"Host": "other.example", "Origin": "http://other.example"}, 403),
            ({"Host": "[broken"}, 403),
        ]
        for headers, status in cases:
            assert await status_of(office, MESSAGES, signed_in | headers) == status, headers
            assert await status_of(office, "/", headers) == status, headers
        elsewhere = {"Host": "other.example", "Authorization": f"Bearer {TOKEN}"}
        assert [await status_of(office, path, elsewhere) for path in (MESSAGES, "/healthz")] == [200, 200]
