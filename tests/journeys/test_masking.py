"""No part of a secret shows where the hub escapes or shortens the text around it."""

import json

import pytest

from hub.store.models import Session
from tests.fakes.slack import FakeSlack
from tests.hub.core.test_redaction import BODY
from tests.hub.features.webhooks.sending import all_done, configure, deliver
from tests.kit.hub import settled

TOKEN = f"ghp_{BODY[:36]}"
PASSWORD = "Vx9*kq2_Tm8#Lw5  Rb7[Hn4]Zc6Jd3"
SECRETS = pytest.mark.parametrize("secret", [TOKEN, PASSWORD])


@pytest.fixture(autouse=True)
def known_password(office):
    office.workspace["env"] = {"DB_PASSWORD": PASSWORD}


def pieces_shown(secret, text):
    plain = text.replace("\\", "")
    return [piece for start in range(len(secret) - 5) if (piece := secret[start : start + 6]) in plain]


@SECRETS
async def test_a_secret_typed_into_a_shared_session_on_the_dashboard_is_masked(office, secret):
    async with FakeSlack() as slack:
        office.connect(slack)
        async with office.running():
            await slack.wait_for(said := await slack.mention("hello"), "echo: hello")
            await office.api(
                "POST", f"dashboard/sessions/{(await Session.get()).id}/messages", {"text": f"use {secret}"}
            )
            await slack.wait_for(said, "echo: use")
            await settled()
        assert pieces_shown(secret, " ".join(slack.texts(said))) == []
        assert "operator wrote on the dashboard: use [redacted]" in slack.texts(said)


@SECRETS
async def test_what_a_command_repeats_holds_no_part_of_a_secret(office, secret):
    """The padding puts the secret across the place where each answer cuts its quotation."""
    commands = [
        f"!spawn {'word ' * 20}{secret}",
        f"!spawn {'word ' * 12}{secret}",
        f"!agent {'x' * 45}={secret}",
        f"!workspace {'x' * 45}={secret}",
        f"!approve {'x' * 20}={secret}",
        f"!people remove {'x' * 60}={secret}",
        f'!cron add "{"1 " * 30}{secret}" tidy up',
        f"!cron remove {'x' * 20}={secret}",
        f'!cron add "@daily" {"word " * 20}{secret}',
        "!cron list",
        f"!watch ftp://{'x' * 55}={secret}",
        f"!campaign start `{'x' * 180}={secret}`",
        f"!skills {'x' * 60}={secret}",
        f"!lesson {'word ' * 35}{secret}",
    ]
    leaks = {}
    async with office.running():
        # A command takes one word at a time, which a password with spaces is not.
        for number, command in enumerate(each for each in commands if secret == TOKEN or "word " in each):
            chat = office.chat(f"chat{number}")
            await chat.ask(command)
            await settled()
            if pieces_shown(secret.lower(), json.dumps(await chat.messages()).lower()):
                leaks[command] = [each["whole"] for each in await chat.messages()]
    assert leaks == {}


async def test_a_token_that_the_agent_escapes_or_a_tool_call_puts_after_a_line_break_is_masked(office):
    escaped = TOKEN.replace("_", "\\_")
    office.rules(
        ("", [{"say": f"It is {escaped[:20]}"}, {"say": f"{escaped[20:]}."}, {"ask": f"printf 'a\\n{TOKEN}'"}])
    )
    office.workspace["mode"] = "careful"
    async with office.running():
        chat = office.chat()
        await chat.ask("show it")
        said = json.dumps([await chat.messages(), (await office.api("GET", "audit"))[1]])
    assert "printf" in said
    assert pieces_shown(TOKEN, said) == []


@SECRETS
async def test_a_webhooks_template_cannot_cut_or_change_a_secret(office, secret):
    configure(office, prompt="{{ payload.logs[0][:20] }} {{ payload.logs[0] | upper }}", deliver_to="web:main")
    async with office.running():
        await deliver(office, {"logs": [f"use {secret}"]})
        await all_done()
        said = (await office.chat().wait_for("echo: "))["whole"]
    assert pieces_shown(secret.lower(), said.lower()) == []
