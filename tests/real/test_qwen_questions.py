"""The real Qwen Code, in the sandbox: its questions and its timers."""

import json

import pytest

from tests.fakes.model import ScriptedModel
from tests.kit.repos import make_repo
from tests.kit.scripts import script
from tests.real.agents import agent_table
from tests.real.test_claude_between_turns import PATIENCE, _scratch_operator, question  # noqa: F401

pytestmark = [pytest.mark.real, pytest.mark.timeout(600)]


async def test_its_question_goes_to_a_person_and_it_has_no_timers(office):
    make_repo(office.shop, {"README.md": "The shop\n"})
    office.workspace["mode"] = "trusted"
    asks = {"tool": "ask_user_question", "arguments": {"questions": [question("Which store?", "Redis", "SQLite")]}}
    async with ScriptedModel() as model:
        office.settings["agents"] = {"qwen": agent_table("qwen", model.url) | {"start_timeout": "4m"}}
        async with office.running():
            chat = office.chat()
            sent = await chat.say(script(asks, {"say": "Thanks."}))
            await chat.click(await chat.wait_for("The agent asks", PATIENCE), "SQLite")
            assert "Thanks." in await chat.answer(sent)
            await chat.ask("!new")
            await chat.ask(script({"say": "Again."}))
            assert not [each for each in await chat.messages() if "still ran" in each["whole"]]
    results = [message for body in model.requests for message in body["messages"] if message["role"] == "tool"]
    assert "SQLite" in json.dumps(results[0])
    offered = {tool["function"]["name"] for tool in json.loads(model.last_seen)["tools"]}
    assert not offered & {"cron_create", "loop_wakeup", "monitor"}
