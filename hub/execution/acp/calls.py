"""Tool calls: the pieces that an agent sends, merged and put in one shape."""

import difflib
import json
import re
import shlex
from collections.abc import Iterator

from hub.core.markup import valid_unicode
from hub.core.toolcalls import ToolCall
from hub.execution.acp import loose
from hub.execution.acp.loose import Json
from hub.execution.acp.presets.preset import Clues, Preset

_REMEMBERED_CALLS = 200
_LONGEST_COMPARISON = 5000
"""Lines. Comparing takes quadratic time, so a longer change is shown as all removed and all added."""
_KINDS = {"read", "edit", "delete", "move", "search", "execute", "think", "fetch", "switch_mode"}
_STATUSES = {"in_progress", "completed", "failed"}
_PATH_KEYS = ("file_path", "filePath", "filepath", "absolute_path", "notebook_path", "path", "paths", "destination")
_DIRECTORY_KEYS = ("workdir", "cwd", "directory", "dir_path", "working_dir")
_SHELLS = re.compile(r"(?:/usr)?(?:/bin/)?(?:ba|z|da)?sh")


class ToolCalls:
    """Those of one turn."""

    def __init__(self, preset: Preset, server: str) -> None:
        self._preset = preset
        self._server = server
        self._pieces: dict[str, Json] = {}

    def is_new(self, piece: Json) -> bool:
        return _id(piece) not in self._pieces

    def merge(self, piece: Json) -> ToolCall:
        """Blocks while it compares the texts of a diff, if `has_diff(piece)`."""
        known = self._pieces.pop(_id(piece), {})
        if self._is_another_call(piece, known):
            known = {}
        merged = known | {key: piece[key] for key in ("title", "status", "locations") if piece.get(key)}
        if loose.text(piece, "kind") in _KINDS:
            merged["kind"] = piece["kind"]
        if raw := _parsed(piece.get("rawInput")):
            # A request may give less than the call did, such as a command without its directory.
            merged["rawInput"] = loose.table(known, "rawInput") | raw if isinstance(raw, dict) else raw
        # A request under the id of an earlier one may name a stage of the call, and not the tool.
        merged["first_title"] = known.get("first_title") or loose.text(piece, "title")
        merged["asked"] = known.get("asked") or "sessionUpdate" not in piece
        merged["name"] = _given_name(piece) or known.get("name", "")
        if changes := _changes(piece):
            merged["diff"] = "".join(map(_unified, changes))
            merged["changed"] = [loose.text(change, "path") for change in changes]
        self._pieces[_id(piece)] = merged
        if len(self._pieces) > _REMEMBERED_CALLS:
            del self._pieces[next(iter(self._pieces))]
        return self._normalise(_id(piece), merged)

    def _is_another_call(self, piece: Json, known: Json) -> bool:
        """Whether the id is being used again. A new call must not be judged by what an earlier one would do."""
        if piece.get("sessionUpdate") == "tool_call_update":
            return False
        if known.get("status") in ("completed", "failed"):
            return True
        renamed = any(piece.get(key) and piece[key] != known.get(key) for key in ("title", "kind", "rawInput"))
        return bool(known.get("asked")) and renamed and not self._preset.keeps_ids_apart

    def _normalise(self, call: str, merged: Json) -> ToolCall:
        raw = merged.get("rawInput")
        title = loose.text(merged, "title")
        name = self._name(call, merged)
        is_mcp = name.startswith("mcp__")
        # Qwen calls loading a skill a read, which names no file.
        kind = "other" if is_mcp or name == "skill" else merged.get("kind", "other")
        own_input = {} if is_mcp else loose.table(raw)
        command = _command(own_input)
        # An agent may call a command a read or a fetch. A lone word there is rather an editor's `view` or `create`.
        if command and kind not in ("execute", "other") and re.fullmatch(r"\w+", command):
            command = None
        if command is None and kind == "execute":
            command = loose.text(raw) or (_unquoted(title) if self._preset.titles_hold_commands else "") or None
        directory = next(filter(None, (loose.text(own_input, key) for key in _DIRECTORY_KEYS)), None)
        status = loose.text(merged, "status")
        return ToolCall(
            id=call,
            title=title,
            kind="execute" if command and kind == "other" else kind,
            status=status if status in _STATUSES else "pending",
            name=name,
            command=command,
            directory=directory,
            paths=tuple(dict.fromkeys(filter(None, _paths(merged, own_input)))),
            diff=merged.get("diff") or loose.text(own_input, "diff") or None,
            arguments=valid_unicode(json.dumps(raw, ensure_ascii=False)) if raw else "",
        )

    def _name(self, call: str, merged: Json) -> str:
        given = loose.text(merged, "name")
        title = loose.text(merged, "first_title")
        clues = Clues(call, title, loose.table(merged, "rawInput"), self._server)
        if merged.get("kind", "other") in self._preset.mcp_kinds and (found := self._preset.mcp_tool(clues)):
            return "mcp__{}__{}".format(*found)
        is_name = self._preset.titles_hold_names and re.fullmatch(r"(?!mcp__)[\w-]+", title)
        return given or (title if is_name else "")


def has_diff(piece: Json) -> bool:
    return bool(_changes(piece))


def _id(piece: Json) -> str:
    return valid_unicode(str(piece.get("toolCallId", "")))


def _changes(piece: Json) -> list[Json]:
    return [block for block in loose.tables(piece, "content") if block.get("type") == "diff"]


def _given_name(piece: Json) -> str:
    meta = loose.table(piece, "_meta")
    return loose.text(meta, "claudeCode", "toolName") or loose.text(meta, "toolName") or loose.text(piece, "name")


def _parsed(raw: object) -> object:
    """Some agents pass the model's arguments on as the JSON text in which they came."""
    try:
        return json.loads(raw) if isinstance(raw, str) and raw.startswith("{") else raw
    except (ValueError, RecursionError):
        return raw


def _unquoted(title: str) -> str:
    """Some agents write a command as Markdown code."""
    match = re.fullmatch(r"`([^`]+)`", title)
    return match[1] if match else title


def _command(raw: Json) -> str | None:
    command = raw.get("command") or raw.get("cmd")
    if isinstance(command, str) and re.fullmatch(r"[\w./-]+", command) and isinstance(raw.get("args"), list):
        command = [command, *raw["args"]]
    if not isinstance(command, list):
        return loose.text(command) or None
    words = [valid_unicode(str(word)) for word in command]
    if len(words) == 3 and _SHELLS.fullmatch(words[0]) and words[1] in ("-c", "-lc"):
        return words[2]
    return shlex.join(words)


def _paths(merged: Json, raw: Json) -> Iterator[str]:
    for key in _PATH_KEYS:
        value = raw.get(key)
        yield from map(loose.text, value if isinstance(value, list) else [value])
    yield from merged.get("changed", ())
    for location in loose.tables(merged, "locations"):
        yield loose.text(location, "path")
    for path, change in loose.table(raw, "changes").items():
        yield from (valid_unicode(path), loose.text(change, "move_path"))
    for file in loose.tables(raw, "files"):
        yield from (loose.text(file, "filePath"), loose.text(file, "movePath"))


def _unified(change: Json) -> str:
    path = loose.text(change, "path")
    old = _lines(loose.text(change, "oldText"))
    new = _lines(loose.text(change, "newText"))
    header = [f"--- {path if change.get('oldText') is not None else '/dev/null'}", f"+++ {path}"]
    if len(old) + len(new) > _LONGEST_COMPARISON:
        whole = f"@@ -1,{len(old)} +1,{len(new)} @@"
        hunks = [whole, *(f"-{line}" for line in old), *(f"+{line}" for line in new)]
    else:
        hunks = list(difflib.unified_diff(old, new, lineterm=""))[2:]
    return "\n".join([*header, *hunks, ""])


def _lines(content: str) -> list[str]:
    return content.removesuffix("\n").split("\n") if content else []
