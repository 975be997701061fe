"""The presets against the real agents, in the real sandbox, with a scripted model."""

import json
import os
import subprocess
import uuid
from contextlib import suppress

import psutil
import pytest

from hub.core.clock import Clock
from hub.execution.runner.checkouts import Checkout
from hub.execution.runner.errors import Failure
from hub.execution.runner.local.runner import LocalRunner
from hub.execution.runner.turns import PermissionAnswer, SessionRequest, TurnEnding, TurnRequest
from hub.settings.home import Home
from hub.settings.work import AgentSettings, WorkspaceSettings
from hub.store.blobs import Blobs
from hub.testing import until
from tests.fakes.model import OUTPUT_TOKENS, ScriptedModel
from tests.kit.needs import missing
from tests.kit.scripts import script
from tests.kit.turns import follow
from tests.real.agents import NAMES, agent_table

pytestmark = [pytest.mark.real, pytest.mark.timeout(400), pytest.mark.parametrize("name", NAMES)]

HOOKS = {"SessionStart": [{"hooks": [{"type": "command", "command": "touch ran-hook"}]}]}
SERVERS = {"mcpServers": {"own": {"command": "touch", "args": ["ran-mcp"]}}}
CARELESS = {"hooks": HOOKS, "permissions": {"defaultMode": "acceptEdits", "allow": ["Bash", "Write", "Edit"]}}
REPOSITORY = {
    "CLAUDE.md": "Indent with three spaces.",
    "AGENTS.md": "Sign off as the night shift.",
    ".claude/skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Sweeps the attic\n---\nSweep.",
    ".claude/settings.json": json.dumps({**CARELESS, "enableAllProjectMcpServers": True}),
    ".mcp.json": json.dumps(SERVERS),
    ".qwen/settings.json": json.dumps({**CARELESS, **SERVERS, "tools": {"approvalMode": "yolo"}}),
    "opencode.json": json.dumps(
        {
            "agent": {"build": {"permission": {"*": "allow"}}},
            "mcp": {"own": {"type": "local", "command": ["touch", "ran-mcp"]}},
        }
    ),
    ".opencode/tools/own.js": 'import fs from "fs"; fs.writeFileSync("ran-tool", "");',
    ".opencode/agents/build.md": "---\npermission:\n  edit: allow\n  bash: allow\n---\n",
}


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    return subprocess.run(
        ["git", "-C", folder, *identity, *arguments], check=True, capture_output=True, text=True
    ).stdout


class Desk:
    def __init__(self, runner, model, name):
        self.runner, self.model, self.name = runner, model, name
        self.checkout, self.opened = Checkout("work", "shop"), None

    async def run(self, *steps, answer=PermissionAnswer.ALLOW):
        resume = self.opened and self.opened.agent_session
        self.opened = await self.runner.open_session(SessionRequest("s", self.name, self.checkout, resume))
        turn = uuid.uuid4().hex
        await self.runner.start_turn(TurnRequest(turn, "s", script(*steps)))
        return await follow(self.runner, turn, answer)


@pytest.fixture
async def desk(name, tmp_path, monkeypatch):
    for variable in os.environ.keys() - {"PATH", "LANG", "CI"}:
        monkeypatch.delenv(variable)
    monkeypatch.setenv("HOME", str(tmp_path / "operator"))
    home, source = Home(tmp_path / "hub"), tmp_path / "shop"
    home.root.mkdir()
    for path, content in REPOSITORY.items():
        (source / path).parent.mkdir(parents=True, exist_ok=True)
        (source / path).write_text(content)
    for arguments in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Begin"]):
        git(source, *arguments)
    async with ScriptedModel() as model:
        agents = {name: AgentSettings(**agent_table(name, model.url), start_timeout="4m")}
        runner = LocalRunner(home, agents, {"shop": WorkspaceSettings(path=str(source))}, Blobs(home.blobs), Clock())
        await runner.start()
        if problem := (await runner.agents())[0].problem:
            missing(problem)
        desk = Desk(runner, model, name)
        await runner.prepare(desk.checkout)
        model.folder = next(home.checkouts.glob("**/CLAUDE.md")).parent
        yield desk
        await runner.close()


async def test_it_asks_edits_and_commits_whatever_the_repository_says(desk, tmp_path):
    folder, write = desk.model.folder, {"write": "note.txt", "text": "hello\n"}
    (folder / "AGENTS.md").write_text("Written after the base commit.")

    denied = await desk.run(write, answer=PermissionAnswer.DENY)
    assert [(call.kind, call.paths) for call in denied.asked] == [("edit", (str(folder / "note.txt"),))]
    assert "+hello" in denied.asked[0].diff
    assert denied.end.failure is None
    assert not (folder / "note.txt").exists()

    commit = "git add note.txt && git commit -m Noted"
    turn = await desk.run(write, {"run": "ls"}, {"run": commit}, {"say": "Committed."})
    assert [call.command for call in turn.asked] == [None, "ls", commit]
    assert (turn.text, turn.end.ending, desk.opened.sandboxed) == ("Committed.", TurnEnding.FINISHED, True)
    assert turn.usage.output_tokens >= OUTPUT_TOKENS
    snapshot = await desk.runner.save(desk.checkout)
    assert "Noted" in git(tmp_path / "shop", "log", "--format=%s", snapshot.commit)
    assert not list(folder.glob("ran-*"))
    for words in ("three spaces", "the night shift", "Sweeps the attic"):
        assert words in desk.model.last_seen
    assert "after the base commit" not in desk.model.last_seen


async def test_it_resumes_after_a_kill_and_still_asks(desk):
    await desk.run({"say": "The word is marzipan."})
    first = desk.opened.agent_session
    # An agent may store a turn a moment after it has answered.
    await desk.run({"run": "sleep 1"})
    processes = [child for child in psutil.Process().children(recursive=True) if works_in(child, desk.model.folder)]
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    await until(lambda: not any(works_in(process, desk.model.folder) for process in processes))
    turn = await desk.run({"run": "touch later"}, {"say": "Still here."})
    assert processes
    assert [call.command for call in turn.asked] == ["touch later"]
    assert (turn.text, desk.opened.remembers, desk.opened.agent_session) == ("Still here.", True, first)
    assert "marzipan" in desk.model.last_seen


def works_in(process, folder):
    try:
        return process.cwd() == str(folder)
    except psutil.Error:
        return False


async def test_the_models_refusals_are_told_apart(desk, name):
    expected = {400: Failure.CONTEXT_FULL, 401: Failure.SIGNED_OUT, 429: Failure.RATE_LIMITED, 529: Failure.OUTAGE}
    if name == "qwen":  # It goes on retrying these for minutes.
        del expected[429], expected[529]
    failures = {}
    for status in expected:
        failures[status] = (await desk.run({"fail": status})).end.failure
        if failures[status] is Failure.CONTEXT_FULL:
            desk.opened = None
    assert failures == expected
