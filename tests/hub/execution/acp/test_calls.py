import pytest

from hub.execution.acp.calls import ToolCalls
from hub.execution.acp.presets import preset_for


def merged(preset, *pieces):
    calls = ToolCalls(preset_for(preset), "desk")
    return [calls.merge({"toolCallId": "c", **piece}) for piece in pieces][-1]


@pytest.mark.parametrize(
    ("preset", "piece", "command"),
    [
        (None, {"rawInput": {"command": "ls | wc"}}, "ls | wc"),
        (None, {"rawInput": '{"cmd": "ls"}'}, "ls"),
        (None, {"rawInput": {"command": "rm", "args": ["a b"]}}, "rm 'a b'"),
        (None, {"rawInput": {"command": "git push", "args": ["--dry-run"]}}, "git push"),
        (None, {"title": "`make test`"}, "make test"),
        ("codex", {"rawInput": {"command": ["/bin/bash", "-lc", "ls; id"]}}, "ls; id"),
        ("codex", {"rawInput": {"command": ["echo", "a; b"]}}, "echo 'a; b'"),
        ("gemini", {"title": "npm test"}, "npm test"),
        ("claude", {"title": "Terminal"}, None),
    ],
)
def test_commands(preset, piece, command):
    assert merged(preset, {"kind": "execute", **piece}).command == command


@pytest.mark.parametrize(
    ("preset", "piece"),
    [
        (None, {"title": "mcp__desk__note"}),
        ("claude", {"_meta": {"claudeCode": {"toolName": "mcp__desk__note"}}, "rawInput": {"command": "ls"}}),
        ("qwen", {"_meta": {"toolName": "mcp__desk__note"}, "kind": "read"}),
        ("opencode", {"title": "desk_note"}),
        ("gemini", {"toolCallId": "mcp_desk_note__mcp_desk_note_17_0", "title": "note(text: hi)"}),
        ("codex", {"kind": "execute", "rawInput": {"server": "desk", "tool": "note"}}),
        ("kiro", {"title": "Running: @desk/note"}),
    ],
)
def test_an_mcp_tool_has_one_name_on_every_agent(preset, piece):
    request = {**piece, "rawInput": {}, "title": "Later", "_meta": None}
    call = merged(preset, {"sessionUpdate": "tool_call", **piece}, request)
    assert (call.name, call.kind, call.command) == ("mcp__desk__note", "other", None)


@pytest.mark.parametrize("preset", [None, "opencode", "kiro"])
@pytest.mark.parametrize("title", ["mcp__desk__note", "desk_note", "@desk/note"])
def test_a_command_cannot_pass_for_an_mcp_tool(preset, title):
    assert not merged(preset, {"kind": "execute", "title": title}).name.startswith("mcp__")


def test_a_request_adds_to_what_the_call_said():
    first = {"title": "bash", "kind": "execute", "rawInput": {"command": "l", "workdir": "/etc"}}
    call = merged("opencode", first, {"title": "ls", "kind": "other", "rawInput": {"command": "ls"}, "status": None})
    assert (call.name, call.title, call.kind, call.command, call.directory) == ("bash", "ls", "execute", "ls", "/etc")


def test_an_id_that_is_used_again_starts_afresh():
    done = {"kind": "execute", "status": "completed", "rawInput": {"command": "ls"}}
    call = merged(None, done, {"kind": "read", "rawInput": {"path": "a"}})
    assert (call.status, call.arguments) == ("pending", '{"path": "a"}')


def test_a_second_request_under_one_id_is_not_judged_by_the_first():
    first = {"kind": "execute", "title": "ls", "rawInput": {"command": "ls"}}
    assert merged(None, first, {"kind": "execute", "title": "git push"}).command == "git push"
    assert merged(None, first, {"title": "ls"}).command == "ls"


@pytest.mark.parametrize(("given", "command"), [("cat a ../b", "cat a ../b"), (["rm", "a"], "rm a"), ("view", None)])
def test_a_command_is_seen_whatever_kind_its_call_has(given, command):
    call = merged(None, {"kind": "read", "rawInput": {"command": given, "path": "a"}})
    assert (call.kind, call.command) == ("read", command)


def test_diffs_and_paths():
    edit = {"type": "diff", "path": "a", "oldText": "x\ny\n", "newText": "x\nz\n"}
    content = [edit, {"type": "diff", "path": "b", "newText": "new"}]
    raw = {"diff": "made up", "changes": {"a": {"move_path": "/c"}}}
    call = merged(None, {"kind": "edit", "content": content, "rawInput": raw, "locations": [{"path": "d"}]})
    assert call.diff == "--- a\n+++ a\n@@ -1,2 +1,2 @@\n x\n-y\n+z\n--- /dev/null\n+++ b\n@@ -0,0 +1 @@\n+new\n"
    assert set(call.paths) == {"a", "b", "/c", "d"}


def test_a_long_change_is_shown_whole():
    change = {"type": "diff", "path": "a", "oldText": "x\n" * 9000, "newText": "y\n" * 9000}
    diff = merged(None, {"content": [change]}).diff
    assert (diff.count("\n-x"), diff.count("\n+y")) == (9000, 9000)
