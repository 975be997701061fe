"""A sign-in form is not the page that was asked for."""

import json

import pytest

from tests.hub.proof.kit import judge, page

pytestmark = pytest.mark.asyncio(loop_scope="module")

# Serves NAME.html at /NAME, and redirects what redirects.json lists.
SERVER = """
import json, os
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        target = json.load(open("redirects.json")).get(self.path)
        if target and "in=yes" not in self.headers.get("Cookie", ""):
            self.send_response(302)
            self.send_header("Location", target)
            return self.end_headers()
        self.path = self.path.partition("?")[0].rstrip("/") + ".html"
        super().do_GET()

ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
FIELDS = '<p><input id="name"></p><p><input id="word" type="password"></p>'
ENTER = "if (word.value == 'sesame') { document.cookie = 'in=yes'; location = '/items' }"
FORM = page(f'<h1>Welcome</h1>{FIELDS}<button onclick="{ENTER}">Sign in</button>')
SIGN_OUT = "document.cookie = 'in=no'; location = '/login'"
ITEMS = page(f'<h1>Items</h1><ul><li>Oak<li>Ash<li>Elm</ul><button onclick="{SIGN_OUT}">Sign out</button>')
SETTINGS = page(f"<h1>Settings</h1><h2>Sign-in details</h2>{FIELDS}<button>Save</button>")
SIGN_IN = '[sign_in]\nroute = "/login"\nsteps = [{ fill = "#word", with = "WORD" }, { click = "button" }]\n'
GUARDED = {"/items": "/login?next=/items"}


def site(redirects, **pages):
    files = {f"{name}.html": text for name, text in ({"login": FORM, "items": ITEMS} | pages).items()}
    return files | {"server.py": SERVER, "redirects.json": json.dumps(redirects)}


def proof(*routes):
    return f'[app]\nstart = "python3 server.py"\nroutes = {json.dumps(routes)}\ntimeout = "3s"\n'


@pytest.mark.parametrize(
    "files",
    [
        pytest.param(site(GUARDED), id="redirect"),
        pytest.param(site({}, items="<script>setTimeout(() => location = '/login', 300)</script>"), id="script"),
        pytest.param(site({}, items=FORM + "<script>location.hash = '/login'</script>"), id="hash"),
        pytest.param(site({}, items=FORM), id="in place"),
        pytest.param(
            site({"/items": "/door"}, door=page(f"<h1>Kirjaudu</h1>{FIELDS}<button>OK</button>")), id="Finnish"
        ),
        pytest.param(site({"/items": "/start"}, start=page("<button>Continue with Google</button>")), id="provider"),
        pytest.param(site({"/items": "/id"}, id=page("<h1>Log in</h1><input><button>Next</button>")), id="email"),
    ],
)
async def test_a_route_that_ends_on_a_form_is_blocked_and_says_how_to_sign_in(files, browser, tmp_path):
    report = await judge(tmp_path, browser, proof("/items") + '[[check]]\nroute = "/items"\nabsent = "Error"', files)
    assert (report.verdict, report.routes) == ("blocked", ())
    assert "add a [sign_in] table" in report.problems[0].detail


async def test_pages_that_are_meant_to_have_a_password_field_pass(browser, tmp_path):
    forum = page(f"<h1>Topics</h1><ul><li>Oak<li>Ash<li>Elm</ul><aside>{FIELDS}<button>Log in</button></aside>")
    redirects = {"/signin": "/login", "/account": "/settings", "/old": "/forum"}
    routes = ("/login", "/signin", "/settings", "/account", "/forum", "/old")
    report = await judge(tmp_path, browser, proof(*routes), site(redirects, settings=SETTINGS, forum=forum))
    assert (report.problems, report.routes) == ((), routes)


async def test_with_a_sign_in_the_page_passes_and_so_does_signing_out(browser, tmp_path):
    out = '[[check]]\nroute = "/items"\nsteps = [{ click = "text=Sign out" }]\nabsent = "Oak"\n'
    checks = proof("/items", "/login") + SIGN_IN.replace("WORD", "sesame") + out
    assert (await judge(tmp_path, browser, checks, site(GUARDED))).problems == ()


@pytest.mark.parametrize("files", [site(GUARDED), site({}, items=FORM)], ids=["redirect", "in place"])
async def test_a_sign_in_that_did_not_hold_fails(files, browser, tmp_path):
    steps = '[[check]]\nroute = "/items"\nsteps = [{ press = "Tab" }]\nabsent = "Error"\n'
    report = await judge(tmp_path, browser, proof("/items") + SIGN_IN.replace("WORD", "wrong") + steps, files)
    assert [result.verdict for result in report.checks] == ["failed", "failed"]
    assert all("did not hold" in result.detail for result in report.checks)


@pytest.mark.parametrize(("before", "verdict"), [({}, "failed"), (GUARDED, "blocked")])
async def test_it_is_the_works_fault_only_if_the_base_needed_no_sign_in(before, verdict, browser, tmp_path):
    report = await judge(tmp_path, browser, proof("/items"), site(GUARDED), site(before))
    assert report.verdict == verdict and "sign-in form" in report.problems[0].detail
