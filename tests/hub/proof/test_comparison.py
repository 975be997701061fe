"""The comparison with a base, in a browser. One site holds many cases, because each run costs seconds."""

import sys
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PIL import Image

from hub.proof.checks import Proof, parse_proof
from hub.proof.comparison.sealed import can_seal
from hub.proof.report import PictureRole
from tests.hub.proof.kit import APP, SERVE, judge, page

pytestmark = pytest.mark.asyncio(loop_scope="module")

OUTLINE = (226, 28, 60)
SHOP = r"""
import os, sys, urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

OUTSIDE = os.environ["OUTSIDE"]
notes, sessions = ["Buy rope"], set()


class Shop(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/login":
            return self.answer('<h1>Sign in</h1><form method="post"><input type="password"><button>Sign in</button>')
        if self.headers["Cookie"] not in sessions:
            return self.answer("", 303, Location="/login")
        if self.path == "/leave":
            sessions.clear()
            return self.answer("", 303, Location="/login")
        if self.path in ("/api/notifyCrew", "/api/weather", "/send-reminder"):
            self.call_out()
        if self.path == "/api/weather":
            return self.answer("Fair winds")
        self.answer(
            f'<h1>Notes</h1><p>{"<p>".join(notes)}</p><a href="/leave">Leave</a>'
            '<form method="post" action="/"><input name="note"><button>Add</button></form>'
            f'<button onclick="fetch(`{OUTSIDE}/from-the-page`).catch(() => {{}})">Share</button> '
            '<button onclick="fetch(`/api/notifyCrew`)">Tell the crew</button> <a href="/send-reminder">Nudge</a> '
            '<button onclick="fetch(`/api/weather`).then((r) => r.text()).then((t) => sky.append(t))">Weather</button>'
            '<p id="sky"></p>'
        )

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        if self.path == "/login":
            sessions.add("id=1")
            return self.answer("", 303, **{"Location": "/", "Set-Cookie": "id=1"})
        self.call_out()
        notes.extend(form["note"])
        self.answer("", 303, Location="/")

    def call_out(self):
        try:
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{OUTSIDE}/from-the-server")
        except OSError:
            pass

    def answer(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "text/html", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Shop).serve_forever()
"""


@pytest.fixture
def outside():
    """A server that the gate did not start. It yields its address and the paths that it was asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


def site(button="more", link="crew.html", colour="#222"):
    home = f"""<h1>Fleet</h1><p style="color: {colour}">Two boats are out</p><a href="{link}">The crew</a>
    <button id="{button}">Details</button><p id="details" hidden>Back at six</p>
    <script>document.querySelector("#more")?.addEventListener("click", () => details.hidden = false)</script>"""
    return {"index.html": page(home), "crew.html": page("<h1>Crew</h1><p>Four hands</p>")}


async def test_findings_come_with_steps_and_pictures_and_are_accepted_or_waived(browser, tmp_path):
    broken = site(button="less", link="staff.html", colour="#fafafa")
    seen = tmp_path / "seen"
    starts = tmp_path / "starts"
    proof = APP.replace(SERVE, f"test -f is-the-base && echo >> {starts}; {SERVE}")
    proof += '[[waive]]\nroute = "/"\nrules = ["overflow"]\n'
    broken["index.html"] += '<hr style="width: 2000px">'
    base = site() | {"is-the-base": ""}
    report = await judge(tmp_path / "a", browser, proof, broken, base, seen=seen)
    found = {result.rule: result for result in report.problems}
    assert set(found) == {"dead_control", "broken_link", "unreadable"}
    assert found["dead_control"].detail.endswith("To see it: open /, then click the control “Details”.")
    assert (report.coverage.pages, report.coverage.controls, report.coverage.left_out) == (2, 1, ())
    pictures = [each for each in report.pictures if each.caption.startswith("dead control")]
    assert [each.role for each in pictures] == [PictureRole.BEFORE, PictureRole.AFTER]
    assert all(OUTLINE in {colour for _, colour in Image.open(each.file).getcolors(2**20)} for each in pictures)

    accepted = (found["dead_control"].id, found["broken_link"].id)
    again = await judge(tmp_path / "b", browser, proof, broken, base, seen=seen, accepted=accepted)
    assert [result.rule for result in again.problems] == ["unreadable"]
    assert starts.read_text() == "\n", "the base is explored once"


@pytest.mark.timeout(400)
@pytest.mark.skipif(not can_seal(), reason="Forms are sent only where Landlock can cut the app off.")
async def test_controls_reach_no_outside_service_and_leave_the_browser_signed_in(browser, tmp_path, outside):
    address, asked = outside
    proof = f"""
    [app]
    start = "OUTSIDE={address} {sys.executable} shop.py $PORT"
    routes = ["/"]
    [sign_in]
    route = "/login"
    steps = [{{ click = "button" }}]
    """
    forgetful = SHOP.replace('notes.extend(form["note"])', "pass").replace("Fair winds", "")
    report = await judge(tmp_path, browser, proof, {"shop.py": forgetful}, {"shop.py": SHOP})
    named = [(result.rule, result.detail.partition("“")[2].partition("”")[0]) for result in report.problems]
    assert sorted(named) == [("dead_control", "Add"), ("dead_control", "Weather")]
    assert report.coverage.controls == 5
    assert asked == []


async def test_no_control_is_used_at_a_url(browser, tmp_path, outside):
    address, asked = outside
    report = await judge(tmp_path, browser, f'[app]\nurl = "{address}"\nroutes = ["/"]\n', site(), site())
    assert report.coverage is None
    assert set(asked) <= {"/", "/favicon.ico"}


async def test_with_no_compare_time_no_control_or_link_is_used(browser, tmp_path):
    log = tmp_path / "requests"
    proof = APP.replace(SERVE, f"{SERVE} 2>> {log}") + 'compare_time = "0s"\n'
    assert (
        Proof.model_validate_json(parse_proof(proof, "proof.toml").model_dump_json(by_alias=True)).app.compare_time == 0
    )
    button = """<button onclick="fetch('/pressed')">Count</button>"""
    base, work = (files | {"index.html": files["index.html"] + button} for files in (site(), site(colour="#fafafa")))
    report = await judge(tmp_path, browser, proof, work, base)
    assert [result.rule for result in report.problems] == ["unreadable"]
    assert (report.coverage.pages, report.coverage.controls) == (1, 0)
    requests = log.read_text()
    assert "GET / " in requests and "/pressed" not in requests and "/crew.html" not in requests


async def test_a_page_of_the_base_that_shows_a_secret_is_compared_but_not_kept(browser, tmp_path):
    proof = APP.replace('["/"]', '["/", "/crew.html"]') + 'compare_time = "0s"\n'
    files = site() | {"crew.html": page("<h1>Crew</h1><p>The key is <b>tide-and</b>-anchor-71</p>")}
    seen = tmp_path / "seen"
    report = await judge(tmp_path, browser, proof, files, files, {"HARBOUR_KEY": "tide-and-anchor-71"}, seen=seen)
    assert not report.problems and report.coverage.pages == 2
    kept = b"".join(zlib.decompress(file.read_bytes()) for file in seen.glob("*/*"))
    assert b"Two boats are out" in kept and b"anchor-71" not in kept
