"""A real agent in the real sandbox carries a campaign through a failed attempt, with a scripted model."""

import json
import os
import shutil

import pytest

from hub.store.models import Approval
from tests.fakes.model import ScriptedModel
from tests.hub.proof.kit import require_chromium
from tests.kit.campaigns import Watched, outcomes, phase, plan, verdicts
from tests.kit.needs import missing
from tests.kit.repos import make_repo
from tests.kit.scripts import script
from tests.real.agents import agent_table

pytestmark = [pytest.mark.real, pytest.mark.timeout(900)]

# The system's own Python, as the sandbox hides one that lives in a home folder.
PYTHON = shutil.which("python3", path=os.defpath)
APP = f'[app]\nstart = "{PYTHON} -m http.server $PORT --bind 127.0.0.1"\ntimeout = "5s"\n'
PAGE = "<!doctype html><title>Trees</title><h1>Trees of the park</h1><p>Each has a card.</p>"


@pytest.mark.parametrize("name", ["claude", "opencode"])
async def test_it_fails_once_mends_its_work_and_goes_on_to_the_end(name, office, tmp_path, monkeypatch):
    require_chromium()
    if not PYTHON:
        missing("Install the system's python3 package.")
    for variable in os.environ.keys() - {"PATH", "LANG", "CI"}:
        monkeypatch.delenv(variable)
    (tmp_path / "operator").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "operator"))
    make_repo(office.shop, {"index.html": PAGE, "proof.toml": APP})
    # Each attempt adds one card, and the check wants two.
    card = script({"run": "echo '<p class=card>An oak</p>' >> index.html"}, {"say": "Both cards are there."})
    step = {"tool": "ledger", "arguments": {"kind": "artifact", "text": "the notes"}}
    notes = script({"run": "echo two oaks > notes.txt"}, step, {"say": "Noted."})
    text = plan(
        phase("Cards", check='selector = ".card"\ncount = 2').replace("Do it.", card),
        phase("Notes", "grep oaks notes.txt").replace("Do it.", notes),
    )
    async with ScriptedModel() as model:
        office.settings["agents"] = {name: agent_table(name, model.url) | {"start_timeout": "4m"}}
        async with office.running() as hub:
            if problem := (await hub.runner.agents())[0].problem:
                missing(problem)
            campaign = await Watched.start(office, text)
            ended = await campaign.rests(timeout=800)
            assert (ended["status"], outcomes(ended)) == ("completed", [("passed", 2), ("passed", 1)]), ended
            assert "Artifact: the notes" in await campaign.chat.ask("!ledger")
            assert not await Approval.exists()
    assert verdicts(ended) == ["failed", "passed", "passed"]
    assert all(verdict["files"] for verdict in ended["verdicts"])
    assert "[findings]" in json.dumps(model.requests)
    assert "Both cards are there." in model.last_seen
    assert (campaign.show("index.html").count("An oak"), campaign.show("notes.txt")) == (2, "two oaks")
