"""The real Claude adapter, in the sandbox: its background tasks, questions, plans, timers and slash commands."""

import json
import os
import re
from contextlib import asynccontextmanager

import pytest

from hub.store.models import Approval, AuditRow, CheckoutRow, Step, Turn
from hub.testing import SkippingClock, until
from tests.fakes.model import ScriptedModel
from tests.kit.hub import settled
from tests.kit.needs import missing
from tests.kit.proof import STOCK, verdicts
from tests.kit.repos import git, make_repo
from tests.kit.scripts import script
from tests.real.agents import agent_table

PATIENCE = 240

pytestmark = [pytest.mark.real, pytest.mark.timeout(600)]


@pytest.fixture(autouse=True)
def _scratch_operator(tmp_path, monkeypatch):
    for variable in os.environ.keys() - {"PATH", "LANG", "CI"}:
        monkeypatch.delenv(variable)
    (tmp_path / "operator").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "operator"))


@asynccontextmanager
async def claude(office, clock=None):
    """Gives a chat whose session is warm, and the model."""
    make_repo(office.shop, STOCK | {"wait.sh": "until [ -e go ]; do sleep 0.2; done; rm go\n"})
    async with ScriptedModel() as model:
        office.settings["agents"] = {"claude": agent_table("claude", model.url) | {"start_timeout": "4m"}}
        async with office.running(clock) as hub:
            if problem := (await hub.runner.agents())[0].problem:
                missing(problem)
            chat = office.chat()
            await chat.say(script({"say": "Ready."}))
            await chat.wait_for("Ready.", PATIENCE)
            await settled()
            model.folder = next(office.home.checkouts.glob("**/check.sh")).parent
            yield chat, model


def bash(command, **more):
    return {"tool": "Bash", "arguments": {"command": command, "description": "The slow job", **more}}


async def test_a_command_that_times_out_reports_late_and_its_work_is_judged(office):
    clock = SkippingClock()
    async with claude(office, clock) as (chat, model):
        slow = bash("sh wait.sh", timeout=1000)
        late = [{"run": "echo full again > stock.txt"}, {"say": "The job has ended."}]
        assert "It runs on." in await chat.ask(script(slow, {"say": "It runs on."}, *late))
        await until(lambda: Step.exists(status="background", text="The slow job"))
        clock.skip(900)
        (model.folder / "go").touch()
        await chat.wait_for("The job has ended.", PATIENCE)
        assert await verdicts(1) == ["passed"]
        await settled()
        assert (await Turn.filter(kind="late").first()).cost_usd > 0
        assert await AuditRow.filter(event="decision").count() == 2
        assert git(office.shop, "show", f"{(await CheckoutRow.get()).branch}:stock.txt") == "full again"
        await chat.ask("!new")
        await chat.ask("!status")
        assert not await Step.exists(status="background")
        assert not [each for each in await chat.messages() if "still ran" in each["whole"]]


async def test_stop_ends_late_work_and_the_session_goes_on(office):
    async with claude(office) as (chat, model):
        steps = [bash("sh wait.sh", run_in_background=True), {"say": "It runs on."}, {"run": "touch began; sleep 100"}]
        await chat.ask(script(*steps))
        (model.folder / "go").touch()
        await until((model.folder / "began").exists, PATIENCE)
        assert await chat.ask("!stop") == "Stopped."
        assert (await Turn.filter(kind="late").order_by("id").first()).status == "stopped"
        answer = await chat.ask(script({"say": "Still here."}))
        assert "Still here." in answer
        assert "fresh" not in answer


def question(text, *labels, multiple=False):
    options = [{"label": label, "description": f"About {label}"} for label in labels]
    return {"question": text, "header": "Choice", "options": options, "multiSelect": multiple}


async def test_its_questions_are_answered_by_a_button_by_letters_and_in_words(office):
    clock = SkippingClock()
    asked = [
        question("Which store?", "Redis", "SQLite"),
        question("Which parts?", "Cart", "Search", "Login", multiple=True),
        question("Which name?", "Oak", "Elm"),
    ]
    async with claude(office, clock) as (chat, model):
        sent = await chat.say(
            script({"tool": "AskUserQuestion", "arguments": {"questions": asked}}, {"say": "Thanks."})
        )
        await chat.click(await chat.wait_for("Which store?\n\n- **A.** Redis: About Redis"), "SQLite")
        await chat.wait_for("(2 of 3)")
        await chat.say("a, c")
        await chat.wait_for("(3 of 3)")
        await chat.say("Call it Birch")
        assert "Thanks." in await chat.answer(sent)
        heard = model.last_seen.replace("\\", "")
        assert all(each in heard for each in ('store?"="SQLite"', 'parts?"="Cart, Login"', 'name?"="Call it Birch"'))

        unheard = {"tool": "AskUserQuestion", "arguments": {"questions": [question("Drop it?", "Drop", "Keep")]}}
        sent = await chat.say(script(unheard, {"say": "I left it."}))
        await chat.wait_for("About Drop")
        clock.skip(601)
        assert "I left it." in await chat.answer(sent)
        assert "did not answer" in re.findall(r'"tool_result".{0,200}', model.last_seen)[-1]


async def test_its_plan_is_shown_and_later_calls_still_ask(office):
    async with claude(office) as (chat, model):
        await chat.ask(script({"tool": "EnterPlanMode", "arguments": {}}, {"say": "Planning."}))
        assert not await Approval.exists()
        file = re.search(r"/\S*/plans/[\w-]+\.md", model.last_seen)[0]
        steps = [{"write": file, "text": "# Plan\n\n1. Add the cart\n"}, {"tool": "ExitPlanMode", "arguments": {}}]
        sent = await chat.say(script(*steps, {"write": "cart.txt", "text": "cart"}, {"say": "Built."}))
        card = await chat.wait_for("Approval needed")
        assert "> 1. Add the cart" in card["text"]
        await chat.click(card, "Allow")
        assert "Built." in await chat.answer(sent)
        decisions = [json.loads(row.entry) for row in await AuditRow.filter(event="decision").order_by("number")]
        assert decisions[-1]["call"] == "edit cart.txt"


async def test_it_has_no_timers_of_its_own_and_a_reminder_arrives(office):
    clock = SkippingClock()
    async with claude(office, clock) as (chat, model):
        offered = {tool["name"] for tool in json.loads(model.last_seen)["tools"]}
        assert not offered & {"CronCreate", "ScheduleWakeup", "Monitor", "EnterWorktree"}
        own = {"tool": "CronCreate", "arguments": {"cron": "* * * * *", "prompt": "Tea", "recurring": False}}
        hubs = {"tool": "cron_add", "arguments": {"schedule": "in 2m", "prompt": script({"say": "Time for tea."})}}
        await chat.ask(script(own, hubs, {"say": "I will remind you."}))
        assert "No such tool available: CronCreate" in model.last_seen
        clock.skip(121)
        await chat.wait_for("Time for tea.", PATIENCE)


async def test_a_slash_command_works_in_a_fresh_session(office):
    async with claude(office) as (chat, model):
        await chat.ask("!new")
        assert "Context Usage" in await chat.ask("/context")
        assert "Seen." in await chat.ask(f"/items is empty {script({'say': 'Seen.'})}")
        assert "You work in a checkout of your own" in model.last_seen
