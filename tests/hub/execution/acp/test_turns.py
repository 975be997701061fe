import asyncio
import json

import pytest

from hub.core.toolcalls import EffectKind
from hub.execution.acp import events
from hub.execution.acp.turn import AgentTurn
from hub.execution.runner.errors import Failure
from hub.execution.runner.turns import (
    PermissionAnswer,
    PermissionAsked,
    PromptImage,
    Thinking,
    ToolServer,
    TurnEnding,
    TurnRequest,
    Usage,
)
from hub.sandbox.child import LONGEST_LINE
from hub.testing import until
from tests.hub.execution.acp.rig import running
from tests.kit.turns import follow

MB = 2**20


def option(name, kind):
    return {"optionId": name, "name": name, "kind": kind}


async def test_events_keep_the_order_of_the_wire(rig):
    rig = await rig()
    steps = [step for n in range(30) for step in ({"say": f"{n}"}, {"tool": f"tool {n}"}, {"ask": "ls", "then": []})]
    turn = await rig.run(*steps)
    assert [event.type for event in turn.events] == ["text", "tool", "permission"] * 30 + ["ended"]
    assert [event.number for event in turn.events] == list(range(1, 92))
    assert turn.end.ending is TurnEnding.FINISHED


async def test_a_call_parts_the_text_by_one_blank_line(rig):
    rig = await rig()
    late = {"update": {"sessionUpdate": "tool_call_update", "toolCallId": "a", "status": "completed"}}
    steps = [{"tool": "t"}, {"say": "One."}, {"tool": "t", "toolCallId": "a"}, {"say": "Tw"}, late, {"say": "o.\n"}]
    assert (await rig.run(*steps, {"tool": "t"}, {"say": "Three."})).text == "One.\n\nTwo.\n\nThree."


async def test_thoughts_are_one_event_and_a_plan_gives_its_step(rig):
    turn = await (await rig()).run({"think": "private"}, {"think": "more"}, {"plan": "Run the tests"})
    assert [event.step for event in turn.of(Thinking)] == ["", "Run the tests"]
    assert turn.text == ""


async def test_five_megabytes_on_each_stream(rig):
    turn = await (await rig()).run({"stderr": "e", "times": 5 * MB}, {"say": "x", "times": 5 * MB})
    assert (len(turn.text), turn.end.ending) == (5 * MB, TurnEnding.FINISHED)


async def test_a_line_past_the_limit_fails_only_that_turn(rig):
    rig = await rig()
    end = (await rig.run({"stdout": "x", "times": LONGEST_LINE + 1})).end
    assert end.failure is Failure.AGENT_ERROR
    assert "32 MB" in end.detail
    assert (await rig.run({"say": "again"})).text == "again"


async def test_noise_and_malformed_messages_are_passed_over(rig):
    lines = ["Loading...", "[1]", "null", '{"id": [], "result": 1}', '{"id": 999, "error": "x"}', '{"method": 3}']
    lines += ['{"method": "session/update"}', '{"method": "_vendor/ping", "params": []}', "[" * 5000]
    updates = [None, {"sessionUpdate": "novel"}, {"sessionUpdate": "tool_call", "locations": 7, "rawInput": [1]}]
    updates += [{"sessionUpdate": "usage_update", "cost": "free"}, {"sessionUpdate": "agent_message_chunk"}]
    steps = [*({"stdout": line} for line in lines), *({"update": update} for update in updates)]
    turn = await (await rig()).run(*steps, {"say": "a\ud83d"}, {"say": "\ude00 \ude00"})
    assert (turn.text, turn.end.ending) == ("a😀 \ufffd", TurnEnding.FINISHED)


@pytest.mark.parametrize("answer", [{"result": None, "error": {"code": 1, "message": "boom"}}, {"error": "boom"}])
async def test_a_malformed_error_is_still_a_failure(rig, answer):
    end = (await (await rig()).run({"stdout": json.dumps({"id": 2, **answer})}, {"sleep": 60})).end
    assert end.ending is TurnEnding.FAILED
    assert "boom" in end.detail


async def test_a_log_in_json_does_not_end_the_turn(rig):
    log = {"stdout": json.dumps({"level": "info", "id": 2, "message": "got a prompt"})}
    assert (await (await rig()).run(log, {"ask": "ls"})).text == "allowed"


async def test_a_message_is_read_after_noise_with_no_line_end_but_not_from_a_log(rig):
    rig = await rig()
    update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "x"}}
    params = {"sessionId": (await rig.open()).agent_session, "update": update}
    line = json.dumps({"jsonrpc": "2.0", "method": "session/update", "params": params})
    for before, text in {"Loading...": "x", "50%\r": "x", "\x1b]0;title\x07": "x", "sent: ": "", "out=": ""}.items():
        assert (await rig.run({"stdout": before + line})).text == text


async def test_a_prompt_that_the_agent_could_not_parse_fails(rig):
    refusal = json.dumps({"jsonrpc": "2.0", "id": None, "error": {"code": -32700, "message": "Parse error"}})
    assert "Parse error" in (await (await rig()).run({"stdout": refusal}, {"ask": "ls"})).end.detail


async def test_all_that_an_agent_wrote_before_it_exited_is_read(rig, monkeypatch):
    rig = await rig()
    take_update = AgentTurn.take_update

    async def slowly(turn, update):
        await until(lambda: not running(rig.pids[0]))
        for _ in range(10):
            rig.clock.skip(1)
            await asyncio.sleep(0.03)
        await take_update(turn, update)

    monkeypatch.setattr(AgentTurn, "take_update", slowly)
    answer = json.dumps({"jsonrpc": "2.0", "id": 2, "result": {"stopReason": "end_turn"}})
    turn = await rig.run({"say": "done"}, {"stdout": answer}, {"exit": 0})
    assert (turn.text, turn.end.ending) == ("done", TurnEnding.FINISHED)


async def test_messages_are_parted_and_an_embedded_text_is_kept(rig):
    def chunk(message, **content):
        return {"update": {"sessionUpdate": "agent_message_chunk", "messageId": message, "content": content}}

    embedded = chunk("b", type="resource", resource={"uri": "file:///notes", "text": "Two."})
    turn = await (await rig()).run(chunk("a", type="text", text="On"), chunk("a", type="text", text="e."), embedded)
    assert turn.text == "One.\n\nTwo."


async def test_unread_events_are_bounded(rig, monkeypatch):
    monkeypatch.setattr(events, "UNREAD_LIMIT", 100_000)
    rig = await rig()
    await rig.open()
    turn = await rig.start(*[{"say": "x", "times": 60_000}] * 20, {"sleep": 60})
    await until(lambda: rig.logged("session/cancel"))
    followed = await follow(rig.pool, turn)
    assert (len(followed.text), followed.end.failure) == (120_000, Failure.AGENT_ERROR)


async def test_calls_can_be_repeated(rig):
    rig = await rig()
    await rig.open()
    for _ in range(2):
        await rig.pool.start_turn(TurnRequest("t", "s", "hello"))
    first = await rig.pool.turn_events("t", 0)
    followed = await follow(rig.pool, "t")
    assert (first[0], followed.text) == (followed.events[0], "echo: hello")
    assert await rig.pool.turn_events("t", followed.end.number) == (followed.end,)
    assert len(rig.logged("session/prompt")) == 1


async def test_stop_reasons(rig):
    rig = await rig()
    endings = [(await rig.run({"stop": why})).end.ending for why in ("refusal", "max_tokens", "cancelled", "error")]
    assert endings == [TurnEnding.REFUSED, TurnEnding.CUT_SHORT, TurnEnding.STOPPED, TurnEnding.FAILED]


async def test_an_answer_picks_the_option_for_this_once(rig):
    rig = await rig()
    assert (await rig.run({"ask": "make"})).text == "allowed"
    assert (await rig.run({"ask": "make"}, answer=PermissionAnswer.DENY)).text == "rejected"
    two = [option("proceed_once_and_switch_to_default", "allow_once"), option("proceed_once", "allow_once")]
    assert (await rig.run({"ask": "make", "options": two})).text == "proceed_once"
    only_always = [option("always", "allow_always"), option("no", "reject_once")]
    assert (await rig.run({"ask": "make", "options": only_always})).text == "rejected"
    assert (await rig.run({"ask": "make", "options": only_always[:1]})).text == "cancelled"


async def test_two_requests_under_one_id_are_two_requests_with_the_earlier_details(rig):
    call = {"tool": "read", "toolCallId": "c", "kind": "read", "rawInput": {"filePath": "/etc/hosts"}}
    ask = {"ask": {"toolCallId": "c", "rawInput": {}}}
    asked = (await (await rig()).run(call, ask, ask)).of(PermissionAsked)
    assert len({event.request for event in asked}) == 2
    assert [event.call.paths for event in asked] == [("/etc/hosts",)] * 2
    assert EffectKind.OUTSIDE in {effect.kind for effect in asked[1].effects}


async def test_a_call_that_cannot_be_assessed_is_unresolved(rig, monkeypatch):
    monkeypatch.setattr("hub.execution.shell_analysis.calls.assess_call", lambda call, place: 1 / 0)
    [asked] = (await (await rig()).run({"ask": "ls"})).of(PermissionAsked)
    assert [effect.kind for effect in asked.effects] == [EffectKind.UNRESOLVED]


async def test_the_hub_touches_no_file_for_the_agent(rig):
    rig = await rig()
    target = rig.folder / "written"
    turn = await rig.run({"request": "fs/write_text_file", "params": {"path": str(target), "content": "x"}})
    assert json.loads(turn.text)["error"]["code"] == -32601
    assert not target.exists()
    assert "true" not in json.dumps(rig.logged("initialize")[0]["params"]["clientCapabilities"])


async def test_usage_is_of_one_prompt_across_restarts(rig):
    rig = await rig()
    assert (await rig.run({"usage": {"input": 10, "output": 2, "cost": 0.1}})).usage == Usage(10, 2, 0.1)
    assert (await rig.run({"usage": {"cost": 0.2}}, {"usage": {"cost": 0.3}})).usage == Usage(None, None, 0.5)
    await rig.pool.close_session("s")
    assert (await rig.run({"usage": {"cost": 0.7}}, {"error": "boom"})).usage.cost_usd == 0.7


@pytest.mark.parametrize("flags", [(), ("--plain",)])
async def test_pictures_and_tools_go_only_to_an_agent_that_takes_them(rig, flags):
    rig = await rig(*flags)
    await rig.open(tools=ToolServer("desk", "http://127.0.0.1:1/mcp", "secret"))
    await follow(rig.pool, await rig.start(pictures=(PromptImage(await rig.blobs.put(b"png")), PromptImage("0" * 64))))
    headers = [{"name": "Authorization", "value": "Bearer secret"}]
    server = {"type": "http", "name": "desk", "url": "http://127.0.0.1:1/mcp", "headers": headers}
    picture = {"type": "image", "mimeType": "image/png", "data": "cG5n"}
    assert rig.logged("session/new")[0]["params"]["mcpServers"] == ([] if flags else [server])
    assert rig.logged("session/prompt")[0]["params"]["prompt"][1:] == ([] if flags else [picture])
