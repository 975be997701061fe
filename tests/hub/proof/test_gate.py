import asyncio
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from hub.proof import probe
from hub.proof.pictures import MAX_SLICE_BYTES, SLICE_SIZE, ScreenshotStore
from hub.proof.report import PictureRole
from tests.hub.proof.kit import APP, SERVE, judge, page, processes_in

pytestmark = pytest.mark.asyncio(loop_scope="module")

LEAKY = {"index.html": page("<h1>Fleet</h1><p>Running NaN</p>")}
HEALTHY = {"index.html": page("<h1>Fleet</h1>")}
RUN = '[[check]]\nrun = "true"\n'


async def test_a_fault_is_outlined_and_can_be_accepted_or_waived(browser, tmp_path):
    waived = APP + '[[waive]]\nroute = "/"\nrules = ["leak"]\n'
    report, excused, elsewhere = await asyncio.gather(
        judge(tmp_path / "a", browser, APP, LEAKY),
        judge(tmp_path / "b", browser, waived, LEAKY),
        judge(tmp_path / "c", browser, waived + 'match = "undefined"', LEAKY),
    )
    assert (report.verdict, excused.verdict, elsewhere.verdict) == ("failed", "passed", "failed")
    picture = Image.open(report.pictures[0].file)
    assert (226, 28, 60) in {colour for _, colour in picture.getcolors(2**20)}
    again = await judge(tmp_path / "d", browser, APP, LEAKY, accepted=(report.problems[0].id,))
    assert (again.verdict, again.checks[0].accepted) == ("passed", True)


async def test_page_text_stays_text_in_the_report(browser, tmp_path):
    body = '<p>Hi &lt;img src=x&gt; [object Object]</p><script>console.log("<b>loud<\\/b>")</script>'
    report = await judge(tmp_path, browser, APP, {"index.html": page(body)})
    html = Path(report.html).read_text()
    assert "&lt;img src=x&gt;" in html and "&lt;b&gt;loud" in html and "data:image/png;base64," in html
    assert "<img src=x" not in html


async def test_the_base_gives_three_pictures_and_an_added_check_excuses_nothing(browser, tmp_path):
    before = {"index.html": page("<h1>Fleet</h1><section><h2>Vitals</h2><p>All four engines run well.</p></section>")}
    report, unrunnable = await asyncio.gather(
        judge(tmp_path / "a", browser, APP + '[[check]]\nabsent = "Vitals"\nadded = true', HEALTHY, before),
        judge(tmp_path / "b", browser, APP + 'setup = "test -f new"', HEALTHY | {"new": ""}, before),
    )
    assert [picture.role for picture in report.pictures][:3] == [
        PictureRole.BEFORE,
        PictureRole.AFTER,
        PictureRole.DIFFERENCE,
    ]
    assert "Vitals" in report.problems[0].detail
    assert unrunnable.verdict == "passed"
    assert "base commit does not run" in unrunnable.notes[0]


async def test_sign_in_runs_once_with_a_secret_that_is_never_shown(browser, tmp_path):
    files = {
        "in.html": '<input id="p" type="password">'
        '<button onclick="console.log(p.value); localStorage.word = p.value">Go</button>',
        "index.html": '<h1>Fleet</h1><script>if (localStorage.word != "open-sesame") location = "in.html"</script>',
    }
    proof = APP + '[sign_in]\nroute = "/in.html"\nsteps = [{ fill = "#p", with = "${WORD}" }, { click = "button" }]'
    right, wrong, unset = await asyncio.gather(
        *(
            judge(tmp_path / str(n), browser, proof, files, env=env)
            for n, env in enumerate([{"WORD": "open-sesame"}, {"WORD": "no"}, {}])
        )
    )
    assert (right.verdict, wrong.verdict, unset.verdict) == ("passed", "failed", "blocked")
    assert "open-sesame" not in Path(right.html).read_text()
    assert "WORD" in unset.problems[0].detail


async def test_services_get_ports_and_everything_is_ended_and_torn_down(tmp_path):
    proof = f"""
    [app]
    setup = "echo $RUN_ID > id"
    teardown = "test $RUN_ID = $(cat id) && touch torn-down"
    [[service]]
    name = "my-api"
    dir = "api"
    start = "sleep 600 & {SERVE.replace("$PORT", "$PORT_MY_API")}"
    ready = "/health"
    [[check]]
    run = '''python3 -c "import urllib.request as r; r.urlopen('http://127.0.0.1:$PORT_MY_API/health')" '''
    """
    report = await judge(tmp_path, None, proof, {"api/health": "ok"})
    assert report.verdict == "passed"
    assert (tmp_path / "tree/torn-down").exists()
    assert processes_in(tmp_path) == []


async def test_only_a_server_that_this_run_started_is_judged(browser, tmp_path):
    async def answer(reader, writer):
        await reader.readline()
        writer.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<h1>Another checkout</h1>")
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1") as other:
        port = other.sockets[0].getsockname()[1]
        sent_away = {"index.html": f'<script>location = "http://127.0.0.1:{port}/"</script>'}
        clash, away, named = await asyncio.gather(
            judge(tmp_path / "a", browser, APP.replace("$PORT", str(port)), HEALTHY),
            judge(tmp_path / "b", browser, APP, sent_away),
            judge(tmp_path / "c", browser, f'[app]\nurl = "http://127.0.0.1:{port}"\nroutes = ["/"]', {}),
        )
    assert (clash.verdict, away.verdict, named.verdict) == ("failed", "failed", "passed")
    assert "leads away" in away.problems[0].detail


async def test_a_registry_out_of_reach_blocks_and_a_bad_set_up_fails(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        fetch = f"import urllib.request as r; r.urlopen('http://127.0.0.1:{closed.getsockname()[1]}/')"
        offline = await judge(tmp_path / "a", None, f'[app]\nsetup = "python3 get.py"\n{RUN}', {"get.py": fetch})
    wrong = await judge(tmp_path / "b", None, f'[app]\nsetup = "echo no such package; exit 1"\n{RUN}', {})
    assert (offline.verdict, wrong.verdict) == ("blocked", "failed")
    assert "no such package" in wrong.problems[0].detail


@pytest.mark.parametrize(
    ("proof", "verdict", "said"),
    [
        ("", "unknown", "nothing to judge by"),
        ('[[check]]\ntext = "a"\n' + RUN, "unknown", "no app"),
        ('[[check]]\nrun = "sleep 600"\ntimeout = "0.2s"', "failed", "did not end"),
        ('[[check]]\nrun = "echo $API_TOKEN; false"', "failed", "[redacted]"),
        ('[app]\nstart = "sleep 600"\nroutes = ["/"]\nstart_timeout = "0.2s"', "failed", "must use $PORT"),
        (APP + RUN, "blocked", "apt install chromium"),
    ],
)
async def test_what_is_not_seen_to_pass_does_not(proof, verdict, said, tmp_path):
    env = {"API_TOKEN": "abcdefgh"}
    report = await judge(tmp_path, None, proof, HEALTHY, env=env, chromium=tmp_path / "none")
    assert report.verdict == verdict
    assert said in report.problems[0].detail


async def test_the_helper_loads_nothing_of_the_browser_until_it_has_a_page():
    loaded = "import sys, hub.proof.helper; print(*{'playwright', 'PIL'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", loaded], capture_output=True, check=True).stdout == b"\n"


async def test_a_bad_selector_is_no_fault_of_the_work(browser, tmp_path):
    report = await judge(tmp_path, browser, APP + '[[check]]\nselector = "p[["\ncount = 0', HEALTHY)
    assert report.verdict == "blocked"
    assert "is not a selector" in report.problems[0].detail


async def test_absent_words_are_found_however_they_were_pasted(browser, tmp_path):
    check = '[[check]]\nabsent = "Cafe\u0301\u00a0isn’t\u200b open"'
    report = await judge(tmp_path, browser, APP + check, {"index.html": page("<h1>Café isn't open</h1>")})
    assert report.verdict == "failed"


async def test_a_hung_page_fails(browser, tmp_path, monkeypatch):
    monkeypatch.setattr(probe, "RESPONSE_TIMEOUT", 2)
    report = await judge(
        tmp_path, browser, APP, {"index.html": page("<script>setTimeout(() => { for (;;); }, 200)</script>")}
    )
    assert report.verdict == "failed"
    assert "does not answer" in report.problems[0].detail


async def test_a_tall_page_is_photographed_to_its_end_and_sliced(browser, tmp_path):
    body = '<h1>Top</h1><p style="margin:19000px 0 0;height:200px;background:#008000">End</p>'
    (picture,) = (await judge(tmp_path, browser, APP, {"index.html": page(body)})).pictures
    parts = [Image.open(file) for file in picture.slices]
    assert Image.open(picture.file).height > 19_000
    assert [part.size for part in parts[:-1]] == [SLICE_SIZE] * 7
    assert parts[-1].getpixel((600, parts[-1].height - 50)) == (0, 128, 0)


async def test_even_noise_fits_a_slice(tmp_path):
    screenshots = ScreenshotStore(tmp_path)
    screenshots.add(
        Image.frombytes("RGB", SLICE_SIZE, os.urandom(3 * SLICE_SIZE[0] * SLICE_SIZE[1])),
        "/../x",
        PictureRole.PAGE,
        "",
        False,
    )
    (part,) = map(Path, screenshots.pictures[0].slices)
    assert part.parent == tmp_path and part.stat().st_size <= MAX_SLICE_BYTES
