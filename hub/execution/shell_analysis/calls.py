"""Lists the effects of an agent's tool call or shell command."""

import json
import re
from dataclasses import replace
from pathlib import Path

from hub.core.markup import beginning
from hub.core.toolcalls import Effect, EffectKind, ToolCall
from hub.execution.shell_analysis.collector import EffectCollector
from hub.execution.shell_analysis.globs import GLOB_SYNTAX, match_glob
from hub.execution.shell_analysis.limits import MAX_CHARACTERS, AnalysisBudget, UnresolvableError
from hub.execution.shell_analysis.location import CallLocation, real_path
from hub.execution.shell_analysis.paths import PathAccess, assess_path, resolve_path
from hub.execution.shell_analysis.placeholders import fingerprint, for_display, has_placeholder
from hub.execution.shell_analysis.shell.braces import expand_braces
from hub.execution.shell_analysis.shell.scope import BLANKS, Scope
from hub.execution.shell_analysis.shell.syntax import Text
from hub.execution.shell_analysis.shell.walker import Walker

_HUB_TOOL_PREFIX = "mcp__nightdesk__"
_ACCESS_BY_TOOL_KIND = {
    "read": PathAccess.READ,
    "search": PathAccess.READ_TREE,
    "edit": PathAccess.WRITE,
    "delete": PathAccess.DELETE,
    "move": PathAccess.CHANGE_TREE,
}
_PLANNING_TOOLS = {"think", "plan", "updateplan", "todo", "todowrite", "todoread", "writetodos"}
_LISTING_TOOLS = {"glob", "ls", "list", "listdirectory"}
_MODE_SWITCHING_TOOLS = {"exitplanmode", "switchmode"}
_MAX_SHOWN_ARGUMENTS = 120
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def assess_call(call: ToolCall, location: CallLocation) -> tuple[Effect, ...]:
    """Returns the effects of a tool call, and always at least one. It lists folders, so call it from a thread."""
    label = call.name or call.title or call.kind
    if not all(map(_is_text, (call.directory or "", *call.paths))):
        return (Effect(EffectKind.UNRESOLVED, "names a path that is not text", label),)
    directory = location.root / _expand_home(call.directory or ".", location)
    effects: list[Effect] = []
    if _normalized_name(call) == "enterplanmode":
        effects.append(Effect(EffectKind.READ, "only plans", label))
    elif call.kind == "switch_mode" or _normalized_name(call) in _MODE_SWITCHING_TOOLS:
        effects.append(Effect(EffectKind.UNRESOLVED, "changes when the agent asks for permission", label))
    if call.command is not None and call.command.strip():
        effects += assess_command(call.command, location, directory)
        if call.name.startswith("mcp__") and not call.name.startswith(_HUB_TOOL_PREFIX):
            effects.append(_tool_use_effect(call, label))
        path_effects = _path_effects(
            call, call.paths, _ACCESS_BY_TOOL_KIND.get(call.kind, PathAccess.USE), directory, location
        )
        return (*effects, *(effect for effect in path_effects if effect.kind is not EffectKind.READ))
    return tuple(effects or _tool_effects(call, label, directory, location))


def assess_command(command: str, location: CallLocation, directory: Path | None = None) -> tuple[Effect, ...]:
    """Returns the effects of a shell command, and always at least one. Nothing is run, and no shell sees it."""
    if len(command) > MAX_CHARACTERS:
        return (
            Effect(EffectKind.UNRESOLVED, f"is longer than {MAX_CHARACTERS:,} characters", beginning(command, 200)),
        )
    if not _is_text(command):
        return (Effect(EffectKind.UNRESOLVED, "holds characters that are not text", ascii(command)),)
    collector = EffectCollector(location)
    start = real_path(location.root / (directory or "."))
    variables = {
        **location.scratch.variables,
        "HOME": str(location.shell_home),
        "NIGHTDESK_HOME": str(location.hub_home),
        "PWD": str(start),
    }
    if not location.contains(start):
        collector.add(assess_path(str(start), PathAccess.LIST, None, location).kind, f"starts in {start}", command)
    try:
        Walker(collector).follow(command, Scope(start, {"IFS": BLANKS}).export(variables))
    except UnresolvableError as error:
        collector.add(EffectKind.UNRESOLVED, str(error), command)
    except RecursionError:
        collector.add(EffectKind.UNRESOLVED, "nests too deeply", command)
    return collector.effects or (Effect(EffectKind.READ, "runs no program", command.strip()),)


def _tool_effects(call: ToolCall, label: str, directory: Path, location: CallLocation) -> list[Effect]:
    """Returns the effects of a call that has no shell command."""
    if call.name.startswith(_HUB_TOOL_PREFIX):
        return [Effect(EffectKind.READ, "is one of the hub's own tools", label)]
    name = _normalized_name(call)
    arguments = _text_arguments(call)
    is_external_tool = call.name.startswith("mcp__")
    if call.kind == "execute" and not is_external_tool:
        return [Effect(EffectKind.UNRESOLVED, "runs a command that the agent did not show", label)]
    if call.kind in _ACCESS_BY_TOOL_KIND and not is_external_tool:
        access = (
            PathAccess.LIST
            if name in _LISTING_TOOLS and call.kind in ("read", "search")
            else _ACCESS_BY_TOOL_KIND[call.kind]
        )
        paths = call.paths or ((".",) if call.kind == "search" else ())
        if pattern := arguments.get("pattern" if name == "glob" else "glob"):
            paths += tuple(str(Path(_expand_home(path, location)) / _expand_home(pattern, location)) for path in paths)
        effects = _path_effects(call, paths, access, directory, location)
        return effects or [Effect(EffectKind.UNRESOLVED, f"does not say which file it would {call.kind}", label)]
    url = arguments.get("url", "")
    paths = call.paths
    if url.lower().startswith("file:"):
        paths += (re.sub(r"(?i)^file:(//[^/]*)?", "", url),)
    path_effects = _path_effects(call, paths, _ACCESS_BY_TOOL_KIND.get(call.kind, PathAccess.USE), directory, location)
    if not is_external_tool and (call.kind == "think" or name in _PLANNING_TOOLS):
        return [Effect(EffectKind.READ, "only plans", label), *path_effects]
    if call.kind == "fetch" and not is_external_tool:
        return [
            Effect(EffectKind.COMMAND, "fetches from the web", f"fetch {url or call.title or label}"),
            *path_effects,
        ]
    return [_tool_use_effect(call, label), *path_effects]


def _tool_use_effect(call: ToolCall, label: str) -> Effect:
    """Puts the arguments in the effect's reason, so that a remembered rule covers only these arguments."""
    shown = call.arguments
    if len(shown) > _MAX_SHOWN_ARGUMENTS:
        shown = f"arguments {fingerprint(call.arguments)}"
    return Effect(EffectKind.COMMAND, f"uses a tool with {shown or 'no known arguments'}", label)


def _path_effects(
    call: ToolCall, paths: tuple[str, ...], access: PathAccess, start: Path, location: CallLocation
) -> list[Effect]:
    verb = call.kind if call.kind in _ACCESS_BY_TOOL_KIND else call.name or call.kind
    effects = []
    budget = AnalysisBudget()
    for given in filter(None, paths):
        text = _expand_home(given, location)
        try:
            names = [text, *_expand_pattern(text, start, location, budget)]
        except UnresolvableError as error:
            effects.append(Effect(EffectKind.UNRESOLVED, str(error), f"{verb} {given}"))
            continue
        for name in names:
            effect = assess_path(name, access, start, location)
            path = resolve_path(name, start)
            if name == text or effect.kind is not EffectKind.READ:
                effects.append(
                    replace(effect, subject=for_display(f"{verb} {location.display_path(path) if path else name}"))
                )
    return list(dict.fromkeys(effects))


def _expand_pattern(pattern: str, directory: Path, location: CallLocation, budget: AnalysisBudget) -> list[str]:
    """Returns the names that a tool would reach if it read the path as a pattern."""
    parts = tuple(Text(piece, quoted=False) for piece in re.split("([{}])", pattern))
    names = []
    for word in expand_braces(parts, budget):
        text = "".join(part.value for part in word if isinstance(part, Text))
        names += [text, *(match_glob(text, directory, location, budget) if GLOB_SYNTAX.search(text) else ())]
    return names


def _expand_home(path: str, location: CallLocation) -> str:
    return re.sub(r"^(~|\$HOME|\$\{HOME\})(?=/|$)", lambda _: str(location.shell_home), path.removeprefix("file://"))


def _normalized_name(call: ToolCall) -> str:
    return call.name.lower().replace("_", "")


def _is_text(text: str) -> bool:
    return not (_NOT_TEXT.search(text) or has_placeholder(text))


def _text_arguments(call: ToolCall) -> dict[str, str]:
    try:
        arguments = json.loads(call.arguments)
    except (ValueError, RecursionError):
        return {}
    items = arguments.items() if isinstance(arguments, dict) else ()
    return {key: value for key, value in items if isinstance(value, str) and _is_text(value)}
