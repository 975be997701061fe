"""A sign-in that is renewed just before the hub is killed."""

import signal

import pytest

from hub.testing import until
from tests.hub.execution.acp.test_launch import put
from tests.hub.execution.acp.test_sign_in import CLAUDE, save, tokens
from tests.kit.scripts import AGENT_COMMAND, script


@pytest.mark.parametrize("sandbox", ["auto", "off"])
async def test_a_renewal_that_the_killed_hub_never_saw_is_saved_at_the_next_start(office, sandbox):
    theirs = put(office.folder / CLAUDE, tokens(1))
    office.agent |= {"preset": "claude", "sandbox": sandbox, "command": AGENT_COMMAND}
    renew = f"(until [ -e go ]; do sleep 0.05; done; {save(CLAUDE, tokens(2))}; touch renewed) >/dev/null 2>&1 &"
    async with office.process() as hub:
        await office.chat().ask(script({"run": renew}, {"say": "Done."}))
        hub.send_signal(signal.SIGSTOP)
        (office.shop / "go").touch()
        await until((office.shop / "renewed").exists)
    async with office.process():
        assert theirs.read_text() == tokens(2)
        for chat in ("other", "main"):
            assert "refresh-2" in await office.chat(chat).ask(script({"run": f"grep -o refresh-. ~/{CLAUDE}"}))
