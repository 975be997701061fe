"""The `nightdesk` command, as a process."""

import json
import socket

from tests.kit.scripts import script


async def test_up_needs_no_settings_no_agent_and_no_terminal(office, monkeypatch, tmp_path):
    """Only the port is set, as the usual one may be taken."""
    monkeypatch.setenv("PATH", str(tmp_path))
    office.settings = {"server": {"listen": "127.0.0.1:0"}}
    async with office.process() as hub:
        code, output, _ = await office.command("chat", "hello")
        assert (code, "No coding agent is installed" in output) == (1, True)
        code, _, errors = await office.command("up")
        assert (code, "Another hub is already running" in errors) == (1, True)
        assert {file.stat().st_mode & 0o777 for file in (office.home.token, office.home.endpoint)} == {0o600}
        hub.terminate()
        assert await hub.wait() == 0
    assert "WARNING: No coding agent is installed" in office.output
    assert office.home.token.read_text().strip() not in office.output
    code, output, errors = await office.command("sessions", "list", "--json")
    assert (code, output, "Start one with `nightdesk up`" in errors) == (1, "", True)


async def test_up_names_a_port_in_use_and_a_wrong_key(office):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        office.settings["server"]["listen"] = f"127.0.0.1:{taken.getsockname()[1]}"
        office.write_settings()
        code, _, errors = await office.command("up")
    assert (code, "another program uses that port" in errors, "Traceback" in errors) == (1, True, False)

    office.home.config.write_text("timezon = 'UTC'")
    wrong = f"{office.home.config}: timezon: There is no such key. Did you mean `timezone`?\n"
    assert await office.command("up") == (2, "", wrong)


async def test_chat_prints_the_answer_and_its_exit_code_tells_how_the_turn_ended(office):
    async def chat(text):
        code, output, _ = await office.command("chat", "--json", text)
        return code, json.loads(output)["status"]

    async with office.running():
        assert await office.command("chat", script({"say": "a\x1b[2Jb"})) == (0, "a[2Jb\n", "")
        assert await chat("hello") == (0, "completed")
        assert await chat(script({"error": "Broken."})) == (1, "failed")
        assert await chat("!help") == (0, "replied")

        (session,) = json.loads((await office.command("sessions", "list", "--json"))[1])
        lines = (await office.command("sessions", "export", session["id"]))[1].splitlines()
        assert [json.loads(line)["role"] for line in lines] == ["user", "agent"] * 3
        assert json.loads((await office.command("link", "--json"))[1])["url"].startswith(f"{office.url}/sign-in")

        for wrong in (["chat"], ["chat", "--name", "a b", "hi"], ["sessions", "export", "none"], ["no-such-command"]):
            code, output, errors = await office.command(*wrong)
            assert (code, output, "Traceback" in errors) == (2, "", False)
