from pathlib import Path

from tests.kit.scripts import AGENT_COMMAND, script


async def test_a_sandboxed_command_writes_its_own_tmp_with_no_card(office):
    office.agent |= {"sandbox": "required", "command": AGENT_COMMAND}
    office.settings["approvals"] = {"timeout": "1s"}
    command = "echo written > /tmp/nightdesk-scratch.db && cat /tmp/nightdesk-scratch.db"
    async with office.running():
        assert (await office.chat().ask(script({"ask": command, "then": [{"run": command}]}))).strip() == "written"
    assert not Path("/tmp/nightdesk-scratch.db").exists()
