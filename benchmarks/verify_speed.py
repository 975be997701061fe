"""Times `nightdesk verify` on a healthy one-route page against a bare Playwright script, each as a cold process.

The bare script is handed a server that already runs. The gate also has to export the tree and start its own.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil

ROUNDS = 7
ALLOWED_RATIO = 2
PAGE = "<!doctype html><title>Boats</title><h1>Boats</h1>" + "".join(f"<p>Boat {n}, berth {n + 100}" for n in range(12))
PROOF = f'[app]\nstart = "{sys.executable} -m http.server $PORT --bind 127.0.0.1"\nroutes = ["/"]\n'
BARE = """
import sys
from playwright.sync_api import sync_playwright
with sync_playwright() as playwright:
    page = playwright.chromium.launch(executable_path=sys.argv[1] or None).new_page()
    page.goto(sys.argv[2], wait_until="networkidle")
    page.screenshot(path=sys.argv[3])
"""


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def seconds(command, env):
    start = time.perf_counter()
    subprocess.run(command, env=env, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main(scratch):
    site, temporary = scratch / "site", scratch / "tmp"
    site.mkdir()
    temporary.mkdir()
    (site / "index.html").write_text(PAGE)
    (site / "proof.toml").write_text(PROOF)
    subprocess.run(["git", "init", "--quiet", site], check=True)
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=site))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    env = os.environ | {"NIGHTDESK_HOME": str(scratch / "home"), "TMPDIR": str(temporary)}
    url = f"http://127.0.0.1:{server.server_port}/"
    commands = {
        "bare Playwright": [sys.executable, "-c", BARE, shutil.which("chromium") or "", url, scratch / "bare.png"],
        "nightdesk verify": [Path(sys.executable).with_name("nightdesk"), "verify", site],
    }
    # In turns, so that a change in the machine's load meets both. The first round warms the disk's cache.
    rounds = [{name: seconds(command, env) for name, command in commands.items()} for _ in range(ROUNDS + 1)][1:]
    medians = []
    for name in commands:
        times = [each[name] for each in rounds]
        medians.append(statistics.median(times))
        print(f"{name:18} median {medians[-1]:.2f} s, from {min(times):.2f} to {max(times):.2f}")
    left = [each for each in psutil.process_iter(["cmdline"]) if str(temporary) in " ".join(each.info["cmdline"] or ())]
    ratio = medians[1] / medians[0]
    print(f"ratio {ratio:.2f} (at most {ALLOWED_RATIO}); browser processes left: {len(left)}")
    return int(ratio > ALLOWED_RATIO or bool(left))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(Path(folder)))
