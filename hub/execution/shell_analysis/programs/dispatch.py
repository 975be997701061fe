"""Finds the analyzer for a program, and runs it."""

import re
from dataclasses import replace
from functools import cache
from importlib import import_module

from hub.core.toolcalls import EffectKind
from hub.execution.shell_analysis.paths import PathAccess, assess_path, resolve_path
from hub.execution.shell_analysis.placeholders import SOME_NAME, UNKNOWN
from hub.execution.shell_analysis.programs.invocation import Invocation, ProgramAnalyzer
from hub.execution.shell_analysis.shell.scope import ScopeResult

_MODULES = "builtins files find git interpreters machine network readers stream_editors tools wrappers"
_SYSTEM_FOLDERS = {"/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin"}
_KEYWORDS = re.compile(r"if|then|elif|else|fi|for|while|until|do|done|case|esac|select|function|coproc|[{}]")
_VARIANT = re.compile(r"(mkfs)\..*|(python|pypy|pip|perl|ruby|php)[\d.]*|(.+)@[\w.]+")
_TOOLCHAINS = {"python", "pip", "node", "npm", "ruby", "perl", "php", "java", "gcc", "clang", "make", "docker", "uv"}


@cache
def _analyzers() -> dict[str, ProgramAnalyzer]:
    """Maps program names to analyzers. The modules are imported late, because some of them import `dispatch`."""
    modules = (import_module(f"{__package__}.{name}") for name in _MODULES.split())
    return {name: analyzer for module in modules for name, analyzer in module.PROGRAMS.items()}


def dispatch(outer: Invocation, words: list[str]) -> ScopeResult:
    """Analyzes the program that the words start. Its effects get the subject of the command that contains it."""
    if not words:
        return outer.prints("")
    folder, slash, name = words[0].rpartition("/")
    call = replace(outer, name=name, args=words[1:])
    call.record(EffectKind.READ, "only reads")
    call.record_unwrapped([name, *call.args])
    if UNKNOWN in words[0] or SOME_NAME in name:
        call.record_unresolved("runs a program that cannot be told without running it")
    elif _KEYWORDS.fullmatch(words[0]):
        call.record_unresolved("cannot be parsed")
    is_custom = bool(slash) and folder not in _SYSTEM_FOLDERS
    if is_custom or "@" in name:
        _analyze_custom_program(call, words[0])
    variant = _VARIANT.fullmatch(name)
    family = next(filter(None, variant.groups())) if variant else name
    if (family in _TOOLCHAINS and call.args == ["--version"]) or words == ["go", "version"]:
        return call.prints(UNKNOWN)
    analyzer = _analyzers().get(family, _analyze_unknown)
    with call.shell.nested():
        outcome = analyzer(replace(call, name=family))
    if outcome is None or is_custom:
        return call.prints(UNKNOWN)
    return call.prints(outcome.output) if slash else outcome


def _analyze_unknown(call: Invocation) -> None:
    call.record_command()
    call.check_possible_paths(*call.args)


def _analyze_custom_program(call: Invocation, program: str) -> None:
    """Handles a program that is not one of the system's.

    Its folder decides where it counts as being, because a virtual environment's python is a link to the system's.
    """
    call.record_command(f"runs {program}")
    location = call.collector.location
    directory = call.scope.directory
    folder = resolve_path(program.rpartition("/")[0] or "/", directory)
    is_installed = folder is not None and folder.name in ("bin", "shims")
    is_forbidden = assess_path(program, PathAccess.USE, directory, location).kind is EffectKind.FORBIDDEN
    if is_forbidden or not (is_installed or (folder and location.contains(folder))):
        call.record_access(PathAccess.USE, program)
