"""A verdict rests only on servers that its own run started."""

import asyncio

import pytest
import pytest_asyncio
from aiohttp import web
from aiohttp.test_utils import TestServer

from hub.testing import until
from tests.hub.proof.kit import APP, SERVE, judge, page

pytestmark = pytest.mark.asyncio(loop_scope="module")

SHOW = "fetch('URL').then(answer => answer.text()).then(text => document.querySelector('h1').append(text))"
FORM = '<h1>Sign in</h1><input><input type="password"><button>Next</button>'


async def answer(request):
    if request.path == "/socket":
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_str("Oak")
        await socket.receive()
        return socket
    kinds = {"css": "text/css", "js": "text/javascript", "woff2": "font/woff2"}
    kind = kinds.get(request.path.rpartition(".")[2], "text/html")
    css = "@font-face { font-family: Cdn; src: url(font.woff2) } h1 { font-family: Cdn, serif }"
    text = {"/font.css": css, "/authorize": FORM}.get(request.path, "'Oak'")
    return web.Response(text=text, content_type=kind, headers={"Access-Control-Allow-Origin": "*"})


def other_app():
    app = web.Application()
    app.router.add_get("/{any:.*}", answer)
    return app


@pytest_asyncio.fixture(loop_scope="module")
async def other():
    """The address of a good app that runs already."""
    async with TestServer(other_app(), host="127.0.0.1") as server:
        yield f"127.0.0.1:{server.port}"


def using(markup):
    return {"index.html": page(f"<h1>Fleet</h1>{markup}")}


async def test_a_look_at_a_url_names_no_tree(browser, other, tmp_path):
    report = await judge(tmp_path, browser, f'[app]\nurl = "http://{other}"\nroutes = ["/"]', {}, tree="broken")
    assert (report.verdict, report.tree) == ("passed", None)
    assert "did not start" in report.notes[0]


@pytest.mark.parametrize(
    "markup",
    [
        f"<script>{SHOW.replace('URL', 'http://OTHER/items')}</script>",
        f"<script>{SHOW.replace('URL', 'http://api.localhost:PORT/items')}</script>",
        '<script src="http://OTHER/bundle.js"></script>',
        '<iframe src="http://OTHER/"></iframe>',
        "<script>new WebSocket('ws://OTHER/socket')</script>",
    ],
    ids=["data", "by name", "code", "frame", "socket"],
)
async def test_a_page_that_uses_a_server_which_ran_already_is_unknown(markup, browser, other, tmp_path):
    port = other.partition(":")[2]
    report = await judge(tmp_path, browser, APP, using(markup.replace("OTHER", other).replace("PORT", port)))
    assert report.verdict == "unknown"
    assert f":{port}, a server that this run did not start" in report.problems[0].detail


async def test_a_font_from_elsewhere_passes_and_so_does_a_waived_server(browser, other, tmp_path):
    font = await judge(tmp_path / "a", browser, APP, using(f'<link rel="stylesheet" href="http://{other}/font.css">'))
    waiver = f'[[waive]]\nroute = "/**"\nrules = ["outside_server"]\nmatch = "{other}"'
    waived = await judge(tmp_path / "b", browser, APP + waiver, using(f'<script src="http://{other}/a.js"></script>'))
    assert (font.verdict, waived.verdict) == ("passed", "passed")


async def test_a_service_on_a_port_of_its_own_choice_belongs_to_the_run(browser, unused_tcp_port, tmp_path):
    start = SERVE.replace("$PORT", str(unused_tcp_port))
    wait = f"until bash -c ': </dev/tcp/127.0.0.1/{unused_tcp_port}'; do sleep 0.1; done; "
    proof = APP.replace(SERVE, wait + SERVE) + f'[[service]]\nname = "assets"\nstart = "{start}"'
    files = using(f'<script src="http://127.0.0.1:{unused_tcp_port}/a.js"></script>') | {"a.js": ""}
    assert (await judge(tmp_path, browser, proof, files)).problems == ()


async def test_steps_that_leave_the_app_prove_nothing(browser, other, tmp_path):
    check = '[[check]]\nsteps = [{ click = "a" }]\ntext = "Oak"'
    report = await judge(tmp_path, browser, APP + check, using(f'<a href="http://{other}/">Items</a>'))
    assert report.verdict == "unknown" and "lead away" in report.problems[0].detail


async def test_an_outside_identity_provider_is_a_sign_in(browser, other, tmp_path):
    files = using(f'<script>location = "http://{other}/authorize?client_id=shop"</script>')
    report = await judge(tmp_path, browser, APP, files)
    assert report.verdict == "blocked" and "[sign_in]" in report.problems[0].detail


async def test_a_port_that_another_program_answers_is_not_judged(browser, tmp_path):
    proof = APP.replace(SERVE, "echo $PORT > told; mv told port; sleep 600")
    running = asyncio.create_task(judge(tmp_path, browser, proof, {}))
    await until((tmp_path / "tree/port").exists)
    async with TestServer(other_app(), host="127.0.0.1", port=int((tmp_path / "tree/port").read_text())):
        report = await running
    assert (report.verdict, report.routes) == ("blocked", ())
    assert "a program that this run did not start" in report.problems[0].detail
