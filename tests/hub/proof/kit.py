"""Runs the gate on files given as text."""

import asyncio
import os
import shutil
import tomllib
from pathlib import Path

import psutil

from hub.core.clock import Clock
from hub.proof.checks import parse_proof
from hub.proof.gate import run_gate
from hub.proof.run import GateRun
from hub.proof.shell import CommandRunner
from hub.sandbox.launcher import Launcher
from hub.settings.home import Home
from tests.kit.needs import missing
from tests.kit.repos import write

CASES = Path(__file__).with_name("cases")
SERVE = "python3 -m http.server $PORT --bind 127.0.0.1"
APP = f'[app]\nstart = "{SERVE}"\nroutes = ["/"]\ntimeout = "4s"\n'
FRAME = """<!doctype html><meta charset="utf-8"><title>Harbour</title>
<style>body { margin: 0; font: 16px/1.5 sans-serif; color: #222 } main { padding: 8px 24px }
header { padding: 14px 24px; background: #24476b; color: #fff }
#list { display: grid; grid-template-columns: repeat(4, 1fr); gap: 12px }
.boat { padding: 12px; border: 1px solid #9ab } .boat h3, .boat p { margin: 0 }
@keyframes turn { to { transform: rotate(360deg) } } @keyframes throb { 50% { opacity: .3 } }</style>
<script>const boats = (n, from = 0) => Array.from({ length: n }, (_, i) =>
  `<div class="boat"><h3>Boat ${from + i + 1}</h3><p>Berth ${from + i + 101}</p></div>`).join("");</script>
<header>Harbour</header>
"""


def filled(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    write(folder, files)
    return folder


def page(body):
    return f"{FRAME}<main>{body}</main>"


def shell_in(folder, env=None):
    return CommandRunner(
        Launcher(Home(folder / "home"), Clock()), Clock(), folder, {"PATH": os.environ["PATH"], **(env or {})}
    )


async def judge(folder, browser, proof, files, base_files=None, env=None, **options):
    base = shell_in(filled(folder / "base", base_files)) if base_files else None
    shell = shell_in(filled(folder / "tree", files), env)
    job = GateRun(parse_proof(proof, "proof.toml"), shell, filled(folder / "out", {}), folder, base, **options)
    return await run_gate(job, browser)


def load_cases(name):
    """A case gives `proof` and `files` in full, or in short `check`, `body` and `base_body` for the usual frame."""
    cases = tomllib.loads((CASES / name).read_text())["case"]
    for case in cases:
        case.setdefault("proof", APP + (f"[[check]]\n{case['check']}" if "check" in case else ""))
        for short, whole in (("body", "files"), ("base_body", "base_files")):
            if short in case:
                case[whole] = {"index.html": page(case[short]), **case.get(whole, {})}
    return cases


async def misjudged(cases, browser, folder, at_once=6):
    """The cases that got the wrong verdict, or the right one for another reason than their `finds`."""
    room = asyncio.Semaphore(at_once)

    async def run(case):
        async with room:
            report = await judge(folder / case["name"], browser, case["proof"], case["files"], case.get("base_files"))
        said = " | ".join(f"{result.name}: {result.detail}" for result in report.problems)
        if report.verdict != case["expect"] or case.get("finds", "") not in said:
            return f"{case['name']}: {report.verdict}: {said}"
        return None

    return [wrong for wrong in await asyncio.gather(*map(run, cases)) if wrong]


def require_chromium():
    if not shutil.which("chromium"):
        missing("Install Chromium, and put it on PATH.")


def processes_in(folder):
    """Those that run in the folder, or name it."""
    found = psutil.process_iter(["cmdline", "cwd"])
    return [each for each in found if str(folder) in " ".join([each.info["cwd"] or "", *(each.info["cmdline"] or ())])]
