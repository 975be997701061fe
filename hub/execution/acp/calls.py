"""Merges the partial updates that an agent sends about its tool calls into `ToolCall` values."""

import difflib
import json
import re
import shlex
from collections.abc import Iterator

from hub.core.markup import valid_unicode
from hub.core.toolcalls import ToolCall
from hub.execution.acp.lenient_json import Json, get_dict, get_dicts, get_str
from hub.execution.acp.presets.preset import Preset, ToolCallInfo

_REMEMBERED_CALLS = 200
_LONGEST_COMPARISON = 5000
"""The most lines that are compared. That takes quadratic time, so a longer change is shown as a full rewrite."""
_KINDS = {"read", "edit", "delete", "move", "search", "execute", "think", "fetch", "switch_mode"}
_STATUSES = {"in_progress", "completed", "failed"}
_PATH_KEYS = ("file_path", "filePath", "filepath", "absolute_path", "notebook_path", "path", "paths", "destination")
_DIRECTORY_KEYS = ("workdir", "cwd", "directory", "dir_path", "working_dir")
_SHELLS = re.compile(r"(?:/usr)?(?:/bin/)?(?:ba|z|da)?sh")


class ToolCalls:
    """Collects the tool calls of one turn."""

    def __init__(self, preset: Preset, server: str) -> None:
        self._preset = preset
        self._server = server
        self._pieces: dict[str, Json] = {}

    def is_new(self, piece: Json) -> bool:
        return _id(piece) not in self._pieces

    def merge(self, piece: Json) -> ToolCall:
        """Merges an update into its call, and returns the call. It blocks to compare texts if `has_diff(piece)`."""
        known = self._pieces.pop(_id(piece), {})
        if self._is_another_call(piece, known):
            known = {}
        merged = known | {key: piece[key] for key in ("title", "status", "locations") if piece.get(key)}
        if get_str(piece, "kind") in _KINDS:
            merged["kind"] = piece["kind"]
        if raw := _parsed(piece.get("rawInput")):
            # A request may give less than the call did, such as a command without its directory.
            if isinstance(raw, dict):
                raw = get_dict(known, "rawInput") | raw
            merged["rawInput"] = raw
        # A request under the id of an earlier one may name a stage of the call, and not the tool.
        merged["first_title"] = known.get("first_title") or get_str(piece, "title")
        merged["asked"] = known.get("asked") or "sessionUpdate" not in piece
        merged["name"] = _given_name(piece) or known.get("name", "")
        if changes := _changes(piece):
            merged["diff"] = "".join(map(_unified, changes))
            merged["changed"] = [get_str(change, "path") for change in changes]
        self._pieces[_id(piece)] = merged
        if len(self._pieces) > _REMEMBERED_CALLS:
            del self._pieces[next(iter(self._pieces))]
        return self._normalise(_id(piece), merged)

    def _is_another_call(self, piece: Json, known: Json) -> bool:
        """Returns whether the id is being reused. A new call must not be judged by what an earlier one would do."""
        if piece.get("sessionUpdate") == "tool_call_update":
            return False
        if known.get("status") in ("completed", "failed"):
            return True
        renamed = any(piece.get(key) and piece[key] != known.get(key) for key in ("title", "kind", "rawInput"))
        return bool(known.get("asked")) and renamed and not self._preset.keeps_ids_apart

    def _normalise(self, call: str, merged: Json) -> ToolCall:
        """Builds a `ToolCall` from the merged updates, whichever agent's conventions they follow."""
        raw = merged.get("rawInput")
        title = get_str(merged, "title")
        name = self._name(call, merged)
        is_mcp = name.startswith("mcp__")
        # Qwen calls loading a skill a read, which names no file.
        kind = "other" if is_mcp or name == "skill" else merged.get("kind", "other")
        own_input = {} if is_mcp else get_dict(raw)
        command = _command(own_input)
        # An agent may call a command a read or a fetch. A lone word there is rather an editor's `view` or `create`.
        if command and kind not in ("execute", "other") and re.fullmatch(r"\w+", command):
            command = None
        if command is None and kind == "execute":
            title_command = _unquoted(title) if self._preset.titles_hold_commands else ""
            command = get_str(raw) or title_command or None
        directory = next(filter(None, (get_str(own_input, key) for key in _DIRECTORY_KEYS)), None)
        status = get_str(merged, "status")
        return ToolCall(
            id=call,
            title=title,
            kind="execute" if command and kind == "other" else kind,
            status=status if status in _STATUSES else "pending",
            name=name,
            command=command,
            directory=directory,
            paths=tuple(dict.fromkeys(filter(None, _paths(merged, own_input)))),
            diff=merged.get("diff") or get_str(own_input, "diff") or None,
            arguments=valid_unicode(json.dumps(raw, ensure_ascii=False)) if raw else "",
        )

    def _name(self, call: str, merged: Json) -> str:
        """Returns the tool's name, which is `mcp__SERVER__TOOL` for an MCP tool."""
        given = get_str(merged, "name")
        title = get_str(merged, "first_title")
        call_info = ToolCallInfo(call, title, get_dict(merged, "rawInput"), self._server)
        if merged.get("kind", "other") in self._preset.mcp_kinds and (found := self._preset.mcp_tool(call_info)):
            return "mcp__{}__{}".format(*found)
        is_name = self._preset.titles_hold_names and re.fullmatch(r"(?!mcp__)[\w-]+", title)
        return given or (title if is_name else "")


def has_diff(piece: Json) -> bool:
    return bool(_changes(piece))


def _id(piece: Json) -> str:
    return valid_unicode(str(piece.get("toolCallId", "")))


def _changes(piece: Json) -> list[Json]:
    return [block for block in get_dicts(piece, "content") if block.get("type") == "diff"]


def _given_name(piece: Json) -> str:
    meta = get_dict(piece, "_meta")
    return get_str(meta, "claudeCode", "toolName") or get_str(meta, "toolName") or get_str(piece, "name")


def _parsed(raw: object) -> object:
    """Parses arguments that are JSON text, which some agents pass on just as the model wrote them."""
    try:
        return json.loads(raw) if isinstance(raw, str) and raw.startswith("{") else raw
    except (ValueError, RecursionError):
        return raw


def _unquoted(title: str) -> str:
    """Strips the backticks with which some agents write a command as Markdown code."""
    match = re.fullmatch(r"`([^`]+)`", title)
    return match[1] if match else title


def _command(raw: Json) -> str | None:
    command = raw.get("command") or raw.get("cmd")
    if isinstance(command, str) and re.fullmatch(r"[\w./-]+", command) and isinstance(raw.get("args"), list):
        command = [command, *raw["args"]]
    if not isinstance(command, list):
        return get_str(command) or None
    words = [valid_unicode(str(word)) for word in command]
    if len(words) == 3 and _SHELLS.fullmatch(words[0]) and words[1] in ("-c", "-lc"):
        return words[2]
    return shlex.join(words)


def _paths(merged: Json, raw: Json) -> Iterator[str]:
    for key in _PATH_KEYS:
        value = raw.get(key)
        yield from map(get_str, value if isinstance(value, list) else [value])
    yield from merged.get("changed", ())
    for location in get_dicts(merged, "locations"):
        yield get_str(location, "path")
    for path, change in get_dict(raw, "changes").items():
        yield from (valid_unicode(path), get_str(change, "move_path"))
    for file in get_dicts(raw, "files"):
        yield from (get_str(file, "filePath"), get_str(file, "movePath"))


def _unified(change: Json) -> str:
    path = get_str(change, "path")
    old = _lines(get_str(change, "oldText"))
    new = _lines(get_str(change, "newText"))
    header = [f"--- {path if change.get('oldText') is not None else '/dev/null'}", f"+++ {path}"]
    if len(old) + len(new) > _LONGEST_COMPARISON:
        whole = f"@@ -1,{len(old)} +1,{len(new)} @@"
        hunks = [whole, *(f"-{line}" for line in old), *(f"+{line}" for line in new)]
    else:
        hunks = list(difflib.unified_diff(old, new, lineterm=""))[2:]
    return "\n".join([*header, *hunks, ""])


def _lines(content: str) -> list[str]:
    return content.removesuffix("\n").split("\n") if content else []
