"""The effects of an agent's tool call."""

import json
import re
from dataclasses import replace
from pathlib import Path

from hub.core.markup import beginning
from hub.core.toolcalls import Effect, EffectKind, ToolCall
from hub.execution.shell_analysis.findings import EffectCollector
from hub.execution.shell_analysis.globs import MAGIC, match_glob
from hub.execution.shell_analysis.limits import MAX_CHARACTERS, Budget, UnresolvableError
from hub.execution.shell_analysis.marks import fingerprint, is_marked, readable
from hub.execution.shell_analysis.paths import PathAccess, locate, touch
from hub.execution.shell_analysis.place import CallLocation, real
from hub.execution.shell_analysis.shell.braces import expand_braces
from hub.execution.shell_analysis.shell.scope import BLANKS, Scope
from hub.execution.shell_analysis.shell.syntax import Text
from hub.execution.shell_analysis.shell.walker import Walker

_HUB_TOOLS = "mcp__nightdesk__"
_ACCESS = {
    "read": PathAccess.READ,
    "search": PathAccess.READ_TREE,
    "edit": PathAccess.WRITE,
    "delete": PathAccess.DELETE,
    "move": PathAccess.UPSET,
}
_PLANNING = {"think", "plan", "updateplan", "todo", "todowrite", "todoread", "writetodos"}
_LISTING = {"glob", "ls", "list", "listdirectory"}
_SWITCHING = {"exitplanmode", "switchmode"}
_MAX_SHOWN_ARGUMENTS = 120
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def assess_call(call: ToolCall, place: CallLocation) -> tuple[Effect, ...]:
    """Never empty. It lists folders, so call it from a thread."""
    label = call.name or call.title or call.kind
    if not all(map(_is_text, (call.directory or "", *call.paths))):
        return (Effect(EffectKind.UNRESOLVED, "names a path that is not text", label),)
    directory = place.root / _with_home(call.directory or ".", place)
    effects: list[Effect] = []
    if _plain_name(call) == "enterplanmode":
        effects.append(Effect(EffectKind.READ, "only plans", label))
    elif call.kind == "switch_mode" or _plain_name(call) in _SWITCHING:
        effects.append(Effect(EffectKind.UNRESOLVED, "changes when the agent asks for permission", label))
    if call.command is not None and call.command.strip():
        effects += assess_command(call.command, place, directory)
        if call.name.startswith("mcp__") and not call.name.startswith(_HUB_TOOLS):
            effects.append(_uses_tool(call, label))
        named = _path_effects(call, call.paths, _ACCESS.get(call.kind, PathAccess.USE), directory, place)
        return (*effects, *(effect for effect in named if effect.kind is not EffectKind.READ))
    return tuple(effects or _tool_effects(call, label, directory, place))


def assess_command(command: str, place: CallLocation, directory: Path | None = None) -> tuple[Effect, ...]:
    """Never empty. Nothing is run, and no shell sees the command."""
    if len(command) > MAX_CHARACTERS:
        return (
            Effect(EffectKind.UNRESOLVED, f"is longer than {MAX_CHARACTERS:,} characters", beginning(command, 200)),
        )
    if not _is_text(command):
        return (Effect(EffectKind.UNRESOLVED, "holds characters that are not text", ascii(command)),)
    findings = EffectCollector(place)
    start = real(place.root / (directory or "."))
    known = {
        **place.scratch.variables,
        "HOME": str(place.shell_home),
        "NIGHTDESK_HOME": str(place.hub_home),
        "PWD": str(start),
    }
    if not place.holds(start):
        findings.add(touch(str(start), PathAccess.LIST, None, place).kind, f"starts in {start}", command)
    try:
        Walker(findings).follow(command, Scope(start, {"IFS": BLANKS}).export(known))
    except UnresolvableError as error:
        findings.add(EffectKind.UNRESOLVED, str(error), command)
    except RecursionError:
        findings.add(EffectKind.UNRESOLVED, "nests too deeply", command)
    return findings.effects or (Effect(EffectKind.READ, "runs no program", command.strip()),)


def _tool_effects(call: ToolCall, label: str, directory: Path, place: CallLocation) -> list[Effect]:
    if call.name.startswith(_HUB_TOOLS):
        return [Effect(EffectKind.READ, "is one of the hub's own tools", label)]
    name = _plain_name(call)
    arguments = _arguments(call)
    is_foreign = call.name.startswith("mcp__")
    if call.kind == "execute" and not is_foreign:
        return [Effect(EffectKind.UNRESOLVED, "runs a command that the agent did not show", label)]
    if call.kind in _ACCESS and not is_foreign:
        access = PathAccess.LIST if name in _LISTING and call.kind in ("read", "search") else _ACCESS[call.kind]
        paths = call.paths or ((".",) if call.kind == "search" else ())
        if pattern := arguments.get("pattern" if name == "glob" else "glob"):
            paths += tuple(str(Path(_with_home(path, place)) / _with_home(pattern, place)) for path in paths)
        effects = _path_effects(call, paths, access, directory, place)
        return effects or [Effect(EffectKind.UNRESOLVED, f"does not say which file it would {call.kind}", label)]
    url = arguments.get("url", "")
    paths = (*call.paths, re.sub(r"(?i)^file:(//[^/]*)?", "", url)) if url.lower().startswith("file:") else call.paths
    named = _path_effects(call, paths, _ACCESS.get(call.kind, PathAccess.USE), directory, place)
    if not is_foreign and (call.kind == "think" or name in _PLANNING):
        return [Effect(EffectKind.READ, "only plans", label), *named]
    if call.kind == "fetch" and not is_foreign:
        return [Effect(EffectKind.COMMAND, "fetches from the web", f"fetch {url or call.title or label}"), *named]
    return [_uses_tool(call, label), *named]


def _uses_tool(call: ToolCall, label: str) -> Effect:
    """The reason binds a remembered rule to these arguments."""
    shown = (
        call.arguments if len(call.arguments) <= _MAX_SHOWN_ARGUMENTS else f"arguments {fingerprint(call.arguments)}"
    )
    return Effect(EffectKind.COMMAND, f"uses a tool with {shown or 'no known arguments'}", label)


def _path_effects(
    call: ToolCall, paths: tuple[str, ...], access: PathAccess, start: Path, place: CallLocation
) -> list[Effect]:
    verb = call.kind if call.kind in _ACCESS else call.name or call.kind
    effects = []
    budget = Budget()
    for given in filter(None, paths):
        text = _with_home(given, place)
        try:
            names = [text, *_matches(text, start, place, budget)]
        except UnresolvableError as error:
            effects.append(Effect(EffectKind.UNRESOLVED, str(error), f"{verb} {given}"))
            continue
        for name in names:
            effect = touch(name, access, start, place)
            path = locate(name, start)
            if name == text or effect.kind is not EffectKind.READ:
                effects.append(replace(effect, subject=readable(f"{verb} {place.show(path) if path else name}")))
    return list(dict.fromkeys(effects))


def _matches(pattern: str, directory: Path, place: CallLocation, budget: Budget) -> list[str]:
    """What a tool may take the path for, if it reads it as a pattern."""
    parts = tuple(Text(piece, quoted=False) for piece in re.split("([{}])", pattern))
    names = []
    for word in expand_braces(parts, budget):
        text = "".join(part.value for part in word if isinstance(part, Text))
        names += [text, *(match_glob(text, directory, place, budget) if MAGIC.search(text) else ())]
    return names


def _with_home(path: str, place: CallLocation) -> str:
    return re.sub(r"^(~|\$HOME|\$\{HOME\})(?=/|$)", lambda _: str(place.shell_home), path.removeprefix("file://"))


def _plain_name(call: ToolCall) -> str:
    return call.name.lower().replace("_", "")


def _is_text(text: str) -> bool:
    return not (_NOT_TEXT.search(text) or is_marked(text))


def _arguments(call: ToolCall) -> dict[str, str]:
    try:
        arguments = json.loads(call.arguments)
    except (ValueError, RecursionError):
        return {}
    items = arguments.items() if isinstance(arguments, dict) else ()
    return {key: value for key, value in items if isinstance(value, str) and _is_text(value)}
