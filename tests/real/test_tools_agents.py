"""Real agents call the hub's tools, from the real sandbox, with a scripted model."""

import pytest

from hub.store.models import Approval, OutboxRow
from tests.real.test_chat_agents import PLATFORMS, _scratch_operator, thread_with

__all__ = ["_scratch_operator"]

pytestmark = [pytest.mark.real, pytest.mark.timeout(600), pytest.mark.parametrize("name", PLATFORMS)]


async def test_it_calls_a_tool_with_no_card_even_in_careful_mode(name, office):
    office.workspace["mode"] = "careful"
    async with thread_with(name, office) as (_, model, ask):
        await ask({"tool": "send_file", "arguments": {"path": "check.sh"}})
        assert not await Approval.exists()
        assert (await OutboxRow.get(key__startswith="file:")).files[0]["name"] == "check.sh"
    assert "check.sh is on its way to the chat." in model.last_seen
