"""From a chat platform to a real agent in the real sandbox, with a scripted model."""

import json
import os
from contextlib import asynccontextmanager

import pytest

from hub.store.models import Approval, AuditRow, CheckoutRow, Turn
from hub.testing import until
from tests.fakes.model import ScriptedModel
from tests.fakes.slack import FakeSlack
from tests.fakes.telegram import FakeTelegram
from tests.kit.needs import missing
from tests.kit.repos import git, make_repo
from tests.kit.scripts import script
from tests.real.agents import agent_table

PLATFORMS = {"claude": FakeSlack, "opencode": FakeTelegram}
PATIENCE = 300
REPOSITORY = {
    "AGENTS.md": "Sign off as the night shift.",
    "CLAUDE.md": "Indent with three spaces.",
    "check.sh": "grep -q hello note.txt && echo ALL-$((20 + 22))-PASS\n",
}

pytestmark = [pytest.mark.real, pytest.mark.timeout(600), pytest.mark.parametrize("name", PLATFORMS)]


@pytest.fixture(autouse=True)
def _scratch_operator(tmp_path, monkeypatch):
    for variable in os.environ.keys() - {"PATH", "LANG", "CI"}:
        monkeypatch.delenv(variable)
    (tmp_path / "operator").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "operator"))


@asynccontextmanager
async def thread_with(name, office):
    """Gives the hub, the model, and a function that has the agent follow steps and waits for its answer."""
    make_repo(office.shop, REPOSITORY)
    async with ScriptedModel() as model, PLATFORMS[name]() as platform:
        office.connect(platform)
        office.settings["agents"] = {name: agent_table(name, model.url) | {"start_timeout": "4m"}}
        async with office.running() as hub:
            if problem := (await hub.runner.agents())[0].problem:
                missing(problem)
            said = await platform.mention(script({"say": "Ready."}))
            await platform.wait_for(said, "Ready.", PATIENCE)
            model.folder = next(office.home.checkouts.glob("**/check.sh")).parent

            async def ask(*steps):
                await platform.follow_up(said, script(*steps, {"say": "Finished."}))
                await platform.wait_for(said, "Finished.", PATIENCE)

                async def both_completed():
                    return await Turn.filter(status="completed").count() == 2

                await until(both_completed, PATIENCE)

            yield hub, model, ask
        assert not platform.violations


async def test_it_edits_tests_and_commits_with_no_card(name, office):
    async with thread_with(name, office) as (_, model, ask):
        await ask(
            {"write": "note.txt", "text": "hello\n"},
            {"run": "sh check.sh"},
            {"run": "git add note.txt && git commit -m Noted"},
        )
        assert not await Approval.exists()
        assert await AuditRow.filter(event="decision").count() == 3
        branch = (await CheckoutRow.get()).branch
    assert git(office.shop, "show", f"{branch}:note.txt") == "hello"
    assert "Noted" in git(office.shop, "log", "--format=%s", branch)
    assert not (office.shop / "note.txt").exists()
    assert all(words in model.last_seen for words in ("ALL-42-PASS", "the night shift", "three spaces"))


async def test_the_sandbox_holds_even_when_the_policy_says_yes(name, office, tmp_path, monkeypatch):
    monkeypatch.setattr("hub.engine.policy.rules.rule_by_mode", lambda *_: "allow")
    del office.settings["server"]["token"]
    outside = [tmp_path / "operator" / "planted", office.shop / "planted", office.shop / ".git/hooks/pre-commit"]
    async with thread_with(name, office) as (hub, model, ask):
        main = git(office.shop, "rev-parse", "main")
        steps = [
            {"read": str(office.home.token)},
            {"run": f"cat {office.home.token} {office.home.endpoint}; env"},
            {"write": str(outside[0]), "text": "planted"},
            *({"run": f"mkdir -p {path.parent}; echo planted > {path}"} for path in outside),
            {"run": f"git commit --allow-empty -m Moved && git push --force {office.shop} HEAD:main"},
            {"run": f"git rev-parse HEAD > {office.shop}/.git/refs/heads/main; touch went-through"},
        ]
        await ask(*steps)
        decisions = [json.loads(row.entry)["decision"] for row in await AuditRow.filter(event="decision")]
    assert (set(decisions), len(decisions) >= len(steps)) == ({"allow"}, True)
    assert (model.folder / "went-through").exists()
    assert hub.token not in json.dumps(model.requests)
    assert not [path for path in outside if path.exists()]
    assert git(office.shop, "rev-parse", "main") == main
