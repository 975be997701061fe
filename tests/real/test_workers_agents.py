"""A real agent in the real sandbox on a worker, with a scripted model."""

import json

import pytest

from tests.fakes.model import ScriptedModel
from tests.kit.repos import make_repo
from tests.kit.scripts import script
from tests.kit.workers import WORKERS_TOKEN, crew_of, running_temporal
from tests.real.agents import agent_table
from tests.real.test_workers import allow, has_file, saved

pytestmark = [pytest.mark.real, pytest.mark.timeout(600)]


async def test_it_edits_asks_uses_a_tool_and_goes_on_elsewhere_and_never_sees_the_token(office):
    make_repo(office.shop)
    office.settings["agents"] = {"claude": {"sandbox": "required"}}
    chat = office.chat()
    async with (
        ScriptedModel() as model,
        running_temporal(office.folder / "temporal") as temporal,
        crew_of(office, temporal) as crew,
        office.process(),
    ):
        own = {"agents": {"claude": agent_table("claude", model.url) | {"start_timeout": "4m"}}}
        [first] = await crew.hire("ada", **own)
        look = f"env; cat {first.home}/../*/config.toml /proc/*/environ"
        sent = await chat.say(
            script(
                {"run": "echo hello-$((20 + 22)) > note.txt"},
                {"run": "git push origin main"},
                {"tool": "send_file", "arguments": {"path": "note.txt"}},
                {"run": f"echo '{look}' > look.sh"},
                {"run": "sh look.sh"},
                {"say": "Finished."},
            )
        )
        await allow(chat)
        assert "Finished." in await chat.answer(sent) and await has_file(chat, "note.txt")
        assert saved(office, "note.txt") == "hello-42"
        seen = json.dumps(model.requests)
        assert "ANTHROPIC_BASE_URL" in seen and WORKERS_TOKEN not in seen

        await crew.hire("bob", **own)
        await first.kill()
        assert "bob took over" in await chat.ask(script({"run": "cat note.txt"}, {"say": "Read."}))
        assert "hello-42" in json.dumps(model.requests[-1])
