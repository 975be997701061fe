"""What lies past one of the gate's limits never turns into a pass."""

import pytest

from hub.proof import page_inspection, pixels
from hub.proof.checks import MAX_ENTRIES, parse_proof
from hub.proof.gate import run_gate
from hub.proof.run import GateRun
from tests.hub.proof.kit import APP, SERVE, judge, page, shell_in

pytestmark = pytest.mark.asyncio(loop_scope="module")

ABSENT = '[[check]]\nabsent = "Sold out"\n'
TALL = "".join(f'<p class="row" style="height: 700px">Row {number}</p>' for number in range(8))
SLOW = """
import os, time
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        time.sleep(float(self.path.partition("?")[2] or 0))
        super().do_GET()

ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""


@pytest.fixture
def few_views(monkeypatch):
    monkeypatch.setattr(pixels, "MAX_VIEWS", 2)


async def said(folder, browser, proof, body, **options):
    report = await judge(folder, browser, proof, {"index.html": page(body)}, **options)
    return report.verdict, " ".join(result.detail for result in report.problems)


@pytest.mark.parametrize(
    ("body", "verdict", "words"),
    [
        ("<p>Row</p>" * 40_000 + "<p>Sold out</p>", "blocked", "30,000 elements"),
        (f"<p hidden>Row</p><p>{'row ' * 260_000} Sold out</p>", "blocked", "1,000,000 characters"),
        (f'<p style="font-size: 10px">{"row " * 6000} Sold out</p>', "failed", "is visible"),
        ('<h1>Shop</h1><iframe srcdoc="<p>Sold out</p>"></iframe>', "blocked", "in a frame"),
    ],
    ids=["elements", "text", "one long text", "frame"],
)
async def test_words_that_are_hard_to_reach_are_not_absent(body, verdict, words, browser, tmp_path):
    got, detail = await said(tmp_path, browser, APP + ABSENT, body)
    assert got == verdict and words in detail


async def test_a_base_past_the_limit_is_not_compared_in_silence(browser, tmp_path):
    base = {"index.html": page("<p>Row</p>" * 31_000)}
    verdict, detail = await said(tmp_path, browser, APP, "<p>Row</p>", base_files=base)
    assert verdict == "blocked" and "base commit" in detail and "30,000 elements" in detail


@pytest.mark.parametrize(
    ("check", "end", "verdict"),
    [
        ('text = "The end"', '<p style="color: white">The end</p>', "failed"),
        ('text = "The end"', "<p>The end</p>", "passed"),
        ('absent = "Sold out"', "<p>The end</p>", "passed"),
        ('selector = "i"\ncount = 400', '<i style="color: white">Boat</i> ' * 400, "blocked"),
    ],
    ids=["illegible", "legible", "absent", "too many to look at"],
)
async def test_past_the_last_view_styles_alone_pass_no_check(check, end, verdict, browser, tmp_path, few_views):
    assert (await said(tmp_path, browser, f"{APP}[[check]]\n{check}", TALL + end))[0] == verdict


async def test_nothing_is_absent_from_a_list_whose_end_was_not_reached(browser, tmp_path, few_views):
    more = "if (scrollY + 1500 > document.body.scrollHeight) list.insertAdjacentHTML('beforeend', boats(40, n += 40))"
    body = f'<div id="list"></div><script>let n = 0; list.innerHTML = boats(80); onscroll = () => {{ {more} }}</script>'
    verdict, detail = await said(tmp_path, browser, APP + ABSENT, body)
    assert verdict == "blocked" and "screens" in detail


@pytest.mark.parametrize(
    ("url", "timeout", "verdict"),
    [("stock?5", "60s", "failed"), ("stock?600", "2s", "blocked"), ("poll?600", "2s", "passed")],
)
async def test_nothing_is_absent_while_its_data_is_on_the_way(url, timeout, verdict, browser, tmp_path, monkeypatch):
    monkeypatch.setattr(page_inspection, "_SLOW_REQUEST", 1)
    body = f"<h1>Shop</h1><script>fetch('{url}').then(() => document.body.append('Sold out'))</script>"
    proof = APP.replace(SERVE, "python3 slow.py").replace("4s", timeout) + ABSENT
    report = await judge(tmp_path, browser, proof, {"index.html": page(body), "slow.py": SLOW, "stock": ""})
    assert report.verdict == verdict


async def test_a_wait_is_not_cut_short(browser, tmp_path):
    verdict, detail = await said(tmp_path, browser, APP + ABSENT + 'steps = [{ wait = "1m" }]', "<h1>Shop</h1>")
    assert verdict == "blocked" and "`timeout` of 4s" in detail


def throwing(*messages):
    return "<h1>Shop</h1>" + "".join(f"<script>throw new Error('{message}')</script>" for message in messages)


async def test_waived_errors_do_not_crowd_out_another(browser, tmp_path):
    waiver = '[[waive]]\nroute = "/"\nrules = ["exception"]\nmatch = "known"'
    verdict, detail = await said(tmp_path, browser, APP + waiver, throwing(*(f"known {n}" for n in range(200)), "new"))
    assert verdict == "blocked" and "200" in detail


async def test_accepted_findings_do_not_crowd_out_another(browser, tmp_path):
    files = {"index.html": page(throwing(*"abcdefghijk"))}
    shown = tuple(result.id for result in (await judge(tmp_path / "a", browser, APP, files)).problems)
    report = await judge(tmp_path / "b", browser, APP, files, accepted=shown)
    assert [result.detail for result in report.problems] == ["Uncaught Error: k"]


async def test_added_checks_past_the_limit_are_not_dropped(tmp_path):
    full = parse_proof("".join(f'[[check]]\nrun = ": {number}"\n' for number in range(MAX_ENTRIES)), "proof.toml")
    proof = full.extended(parse_proof('[[check]]\nrun = "false"', "TASK.md"), trusted=True)
    report = await run_gate(GateRun(proof, shell_in(tmp_path), tmp_path, tmp_path))
    assert report.verdict == "blocked" and "500 entries" in report.problems[0].detail
