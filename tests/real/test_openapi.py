"""schemathesis, from the hub's own description, against a hub on loopback."""

import asyncio
import os

import pytest

from hub.execution.runner.errors import Failure, RunnerError
from hub.execution.runner.local.runner import LocalRunner
from hub.store.models import Session
from tests.kit.hub import TOKEN
from tests.kit.needs import missing
from tests.real.agents import REAL

PROGRAM = REAL / "schemathesis" / "bin" / "schemathesis"
KNOWN = """
[parameters]
"path.channel" = "web"
"path.bank" = "kept"

[[operations]]
include-path-regex = "/sessions/"
parameters = {{ "path.id" = "{session}" }}
"""
"""Things that exist, without which most calls would end at a 404."""

pytestmark = [pytest.mark.real, pytest.mark.timeout(900)]


async def test_the_api_keeps_to_its_description(office, monkeypatch, tmp_path):
    async def refuse(runner, probe):
        raise RunnerError(Failure.CHECKOUT, "A made-up address or command is never tried.")

    if not PROGRAM.exists():
        missing("schemathesis is not installed. `make test-real` installs it.")
    for method in ("assess_probe", "run_probe"):
        monkeypatch.setattr(LocalRunner, method, refuse)
    for module in ("hub.engine.localchat.routes", "hub.features.dashboard.live_updates"):
        monkeypatch.setattr(f"{module}.LONG_POLL", 0.01)
    async with office.running() as hub:
        await office.chat().ask("Make a session")
        hub.queue.hold()
        (tmp_path / "schemathesis.toml").write_text(KNOWN.format(session=(await Session.get()).id))
        await office.api("POST", "memory/import", {"bank": "kept", "lines": []})
        run = await asyncio.create_subprocess_exec(
            *(PROGRAM, "run", f"{office.url}/api/v1/openapi.json", "--header", f"Authorization: Bearer {TOKEN}"),
            *("--max-examples=10", "--seed=1", "--request-timeout=60", "--no-color"),
            # A schema cannot say which schedules, plans and names mean something, so a 400 for those is right.
            *("--checks=all", "--exclude-checks=positive_data_acceptance", "--no-shrink"),
            cwd=tmp_path,
            env={"PATH": os.environ["PATH"], "HOME": str(tmp_path), "COLUMNS": "160"},
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        output = (await run.communicate())[0].decode()
    assert run.returncode == 0, output
