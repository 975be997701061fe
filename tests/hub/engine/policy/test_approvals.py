"""What a card shows, and the ways to decide it other than a click."""

import json

import pytest

from hub.core.redaction import Redactor
from hub.core.toolcalls import ToolCall
from hub.engine.policy.cards import describe
from hub.store.blobs import Blobs
from hub.testing import until
from tests.kit.scripts import script

DEPLOY = script({"ask": "make deploy"})


async def test_a_card_hides_nothing_of_a_call(tmp_path):
    blobs = Blobs(tmp_path)

    async def card(**fields):
        return await describe(ToolCall("1", **fields), "it *asks*", Redactor(), blobs)

    text, _ = await card(command="echo ```\r\u202erm\u00a0x", directory="web")
    assert "in `web`?\n````sh\necho ```\\r\\u202erm\\xa0x\n````\nWhy it asks: it \\*asks\\*" in text

    text, (file,) = await card(command=(command := "true;" * 2000 + "make deploy"))
    assert "only the beginning" in text
    assert await blobs.get(file.blob) == command.encode()

    text, _ = await card(kind="edit", paths=tuple(f"file{n}.py" for n in range(22)), diff="-a\n+b\n")
    assert all(words in text for words in ("Edit `file0.py`", "2 more paths", "file21.py", "-a\n+b"))


async def test_the_api_and_the_command_line_decide(office):
    async with office.running() as hub:
        chat = office.chat()
        sent = await chat.say(script({"ask": "make deploy"}, {"ask": "make clean"}))
        await until(hub.approvals.waiting)
        (first,) = json.loads((await office.command("approvals", "list", "--json"))[1])
        assert (first["address"], "make deploy" in first["request"]) == ("web:main", True)
        assert (await office.api("POST", f"approvals/{first['id']}", {"choice": "maybe"}))[0] == 400
        assert (await office.command("approvals", "allow", "--always", first["id"]))[0] == 0
        status, late = await office.api("POST", f"approvals/{first['id']}", {"choice": "deny"})
        assert (status, "already settled" in late["error"]["message"]) == (409, True)

        (second,) = await until(hub.approvals.waiting)
        assert (await office.api("POST", f"approvals/{second.id}", {"choice": "deny"}))[0] == 200
        assert "allowed\n\nrejected" in await chat.answer(sent)
        assert (await office.api("POST", "approvals/ffffff0", {"choice": "allow"}))[0] == 404

        assert "make deploy" in (await office.command("rules", "list"))[1]
        assert "Removed: make deploy" in (await office.command("rules", "remove", "1"))[1]
        assert "no stored rules" in await chat.ask("!rules list")


async def test_a_bare_approve_means_only_this_chats_card_and_stop_lets_it_lapse(office):
    async with office.running() as hub:
        chat, other = office.chat(), office.chat("other")
        sent = await chat.say(DEPLOY)
        (approval,) = await until(hub.approvals.waiting)
        assert "Nothing is waiting for approval here" in await other.ask("!approve")
        await chat.ask("!stop")
        answer = await chat.answer(sent)
        assert ("lapsed" in answer, "allowed" in answer) == (True, False)
        assert "already settled" in await other.ask(f"!approve `{approval.id}`")


@pytest.mark.parametrize("hub_is", ["running", "process"], ids=["shut down", "killed"])
async def test_a_bare_approve_across_a_restart_does_not_approve_another_request(office, hub_is):
    office.rules(("ship", [{"ask": "make test"}]))
    async with getattr(office, hub_is)():
        await office.chat().say("ship")
        await office.chat().wait_for("Approval needed")
    office.rules(("ship", [{"ask": "make deploy"}]))
    async with office.running() as hub:
        (approval,) = await until(hub.approvals.waiting)
        assert not (await office.chat().wait_for("lapsed"))["buttons"]
        assert f"Add the id from its card: `{approval.id}`" in await office.chat().ask("!approve")
        assert "Allowed by operator" in await office.chat().ask(f"!approve {approval.id}")
