"""Finding the judge for a program."""

import re
from dataclasses import replace
from functools import cache
from importlib import import_module

from hub.core.toolcalls import EffectKind
from hub.execution.shell_analysis.marks import SOME, UNKNOWN
from hub.execution.shell_analysis.paths import PathAccess, locate, touch
from hub.execution.shell_analysis.programs.invocation import Invocation, Judge
from hub.execution.shell_analysis.shell.scope import ScopeResult

_MODULES = "builtins files find git interpreters machine network readers stream_editors tools wrappers"
_SYSTEM_FOLDERS = {"/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin"}
_KEYWORDS = re.compile(r"if|then|elif|else|fi|for|while|until|do|done|case|esac|select|function|coproc|[{}]")
_VARIANT = re.compile(r"(mkfs)\..*|(python|pypy|pip|perl|ruby|php)[\d.]*|(.+)@[\w.]+")
_TOOLCHAINS = {"python", "pip", "node", "npm", "ruby", "perl", "php", "java", "gcc", "clang", "make", "docker", "uv"}


@cache
def _judges() -> dict[str, Judge]:
    """Imported late, because wrappers dispatch in their turn."""
    modules = (import_module(f"{__package__}.{name}") for name in _MODULES.split())
    return {name: judge for module in modules for name, judge in module.PROGRAMS.items()}


def dispatch(outer: Invocation, words: list[str]) -> ScopeResult:
    """Judges the program that the words start, under the subject of the command that holds them."""
    if not words:
        return outer.prints("")
    folder, slash, name = words[0].rpartition("/")
    call = replace(outer, name=name, args=words[1:])
    call.note(EffectKind.READ, "only reads")
    call.known_as([name, *call.args])
    if UNKNOWN in words[0] or SOME in name:
        call.unresolved("runs a program that cannot be told without running it")
    elif _KEYWORDS.fullmatch(words[0]):
        call.unresolved("cannot be parsed")
    is_own = bool(slash) and folder not in _SYSTEM_FOLDERS
    if is_own or "@" in name:
        _judge_own_program(call, words[0])
    variant = _VARIANT.fullmatch(name)
    family = next(filter(None, variant.groups())) if variant else name
    if (family in _TOOLCHAINS and call.args == ["--version"]) or words == ["go", "version"]:
        return call.prints(UNKNOWN)
    judge = _judges().get(family, _judge_unknown)
    with call.shell.nested():
        outcome = judge(replace(call, name=family))
    if outcome is None or is_own:
        return call.prints(UNKNOWN)
    return call.prints(outcome.output) if slash else outcome


def _judge_unknown(call: Invocation) -> None:
    call.runs()
    call.mention(*call.args)


def _judge_own_program(call: Invocation, program: str) -> None:
    """Its folder is what counts, as a virtual environment's python is a link to the system's."""
    call.runs(f"runs {program}")
    place = call.findings.place
    directory = call.scope.directory
    folder = locate(program.rpartition("/")[0] or "/", directory)
    is_installed = folder is not None and folder.name in ("bin", "shims")
    is_forbidden = touch(program, PathAccess.USE, directory, place).kind is EffectKind.FORBIDDEN
    if is_forbidden or not (is_installed or (folder and place.holds(folder))):
        call.touch(PathAccess.USE, program)
