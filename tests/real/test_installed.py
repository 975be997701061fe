"""Nightdesk as people get it: from a wheel and from a git URL, far from the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import aiohttp
import pytest

from hub.testing import until
from tests.kit.needs import missing

ROOT = Path(__file__).parents[2]

pytestmark = [pytest.mark.real, pytest.mark.timeout(900)]


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, stdin=subprocess.DEVNULL, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(params=["wheel", "git"])
def installed(request, tmp_path):
    """The command. The wheel holds the working tree, and the URL gives the last commit."""
    if not shutil.which("uv"):
        missing("uv is not installed. Install it, to build and install the package.")
    package = f"nightdesk @ git+{ROOT.as_uri()}"
    if request.param == "wheel":
        run("uv", "build", "--wheel", "--out-dir", tmp_path, ROOT)
        [package] = tmp_path.glob("*.whl")
    run("uv", "venv", "--python", sys.executable, venv := tmp_path / "venv")
    run(
        "uv", "pip", "install", "--python", venv / "bin/python", "-c", ROOT / "requirements.lock", package, cwd=tmp_path
    )
    return venv / "bin/nightdesk"


async def test_demo_and_up_work_outside_the_checkout(installed, tmp_path):
    home = tmp_path / "home"
    browsers = os.environ.get("PLAYWRIGHT_BROWSERS_PATH", str(Path.home() / ".cache/ms-playwright"))
    env = {"PATH": os.defpath, "HOME": str(tmp_path), "NIGHTDESK_HOME": str(home), "PLAYWRIGHT_BROWSERS_PATH": browsers}
    outside = {"cwd": tmp_path, "env": env}

    assert json.loads(run(installed, "demo", "--json", **outside))["status"] == "completed"

    run(installed, "init", "--listen", "127.0.0.1:0", **outside)
    with (home / "config.toml").open("a") as config:
        config.write('[memory]\nembeddings = "off"\n')
    with (log := tmp_path / "up.log").open("wb") as output:
        hub = subprocess.Popen([installed, "up"], stdout=output, stderr=output, **outside)
    try:
        await until(lambda: "nightdesk chat" in log.read_text() or hub.poll() is not None, 300, log.read_text)
        assert hub.poll() is None, log.read_text()
        async with aiohttp.ClientSession(json.loads((home / "endpoint.json").read_text())["url"]) as web:
            assert "Nightdesk" in await (await web.get("/")).text()
            static = ROOT / "hub/features/dashboard/static"
            for name in run("git", "ls-tree", "-r", "--name-only", "HEAD", cwd=static).splitlines():
                assert (await web.get(f"/static/{name}")).status == 200 or not (static / name).exists(), name
        assert json.loads(run(installed, "sessions", "list", "--json", **outside)) is not None
        assert json.loads(run(installed, "backup", "--json", **outside))["files"] > 0
    finally:
        hub.terminate()
        assert hub.wait() == 0
    assert "Traceback" not in log.read_text()
