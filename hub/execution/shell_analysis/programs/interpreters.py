"""Analyzes shells and interpreters. A shell's script is followed; other code is only searched for obvious harm."""

import re
from dataclasses import dataclass, replace

from hub.core.toolcalls import EffectKind
from hub.execution.shell_analysis.paths import PathAccess, assess_path, is_stream
from hub.execution.shell_analysis.placeholders import UNKNOWN
from hub.execution.shell_analysis.programs.dispatch import dispatch
from hub.execution.shell_analysis.programs.invocation import Invocation, by_program_name
from hub.execution.shell_analysis.programs.options import parse_options
from hub.execution.shell_analysis.shell.scope import ScopeResult

_ARGUMENT = r"""\(\s*(?:[\w.]{1,40}\(\s*){0,2}[rfb]?(?P<quote>['"])(?P<text>[^\n]{1,500}?)(?P=quote)"""
_OPENS = re.compile(rf"\b(?:open|read|readFile\w*|Path|file_get_contents|listdir|copy\w*){_ARGUMENT}")
_DELETER = r"\b(?:rmtree|rmSync|rm_rf|rmdirSync)"
_DELETES = re.compile(rf"{_DELETER}{_ARGUMENT}(?=\s*[,)])")
_DELETES_HOME = re.compile(
    rf"""{_DELETER}\(\s*(?:require\(['"][\w:]+['"]\))?[\w.$]{{0,40}}"""
    r"""(?:\bhome(?:dir)?(?:\(\))?|\.HOME|[\[({]['"]?HOME['"]?[\])}])\s*[,)]"""
)
_KEYS_FROM_HOME = re.compile(
    r"""(?:home(?:dir)?\(\)|\bHOME\b['"\])]*)\s*[+/,]\s*['"]/?\.(?:ssh|aws|gnupg|nightdesk)['"/]"""
)
_RUNS_COMMAND = re.compile(rf"\b(?:system|popen|execSync|subprocess\.\w+){_ARGUMENT}(?=\s*[,)])")
_RUNS_COMMAND_IN_BRACES = re.compile(r"(?:\bsystem[ (]\s*qq?|\bqx|%x)\{(?P<text>[^{}\n]{1,500})\}")
"""This matches a command in the braces that Perl and Ruby allow as quotes."""


def _shell(call: Invocation) -> ScopeResult | None:
    args = [re.sub(r"^\+(?=[a-zA-Z])", "-", arg) for arg in call.args]
    options = parse_options(args, "-o -O --rcfile --init-file", stop_at_operand=True)
    operands = options.operands
    if options.has("-i -O --rcfile --init-file") or call.name not in ("sh", "bash", "dash"):
        call.record_command()
        call.record_access(PathAccess.READ, *options.values("--rcfile --init-file"))
    if options.has("-c") and operands:
        inherited = call.scope.for_new_shell(tuple(operands[2:])).assign({"0": "".join(operands[1:2])})
        return call.prints(replace(call, scope=inherited).follow_script(operands[0]).output)
    if operands and operands[0] != "-" and not options.has("-s") and not is_stream(operands[0]):
        call.record_command(f"runs the script {operands[0]}")
        call.record_access(PathAccess.READ, operands[0])
        call.check_possible_paths(*operands[1:])
    elif not options.has("--version"):
        text = call.stdin.text if call.stdin and not "".join(operands).startswith("/dev/fd/") else UNKNOWN
        call.record_command("runs its input as a script")
        replace(call, stdin=None, scope=call.scope.for_new_shell((UNKNOWN,))).follow_script(text)
    return None


def _source(call: Invocation) -> None:
    call.record_command(f"runs the script {''.join(call.args[:1])}")
    call.record_access(PathAccess.READ, *call.args[:1])
    if call.args and is_stream(call.args[0]):
        call.follow_script(call.stdin.text if call.stdin and call.args[0] == "/dev/stdin" else UNKNOWN)


@dataclass(frozen=True)
class Interpreter:
    """This analyzes an interpreter such as python or node. `code_options` are the options that take inline code."""

    code_options: str
    value_options: str = ""

    def __call__(self, call: Invocation) -> None:
        if call.args[:2] != ["-m", "json.tool"]:
            call.record_command()
        if self.code_options == "-c" and call.args[:1] == ["-m"] and call.args[1:]:
            dispatch(call, call.args[1:])
            return
        options = parse_options(
            call.args, f"{self.code_options} {self.value_options}", attached="-i", stop_at_operand=True
        )
        programs = options.values(self.code_options)
        call.check_possible_paths(*options.operands)
        if not programs and options.operands[:1] in ([], ["-"]) and call.stdin and not options.has("-m"):
            programs = [call.stdin.text]
        if UNKNOWN in [program.strip() for program in programs] or (not programs and "/dev/fd/63" in call.args[:1]):
            call.record_unresolved("runs code that cannot be told without running it")
        for program in programs:
            scan_code(call, program)


def scan_code(call: Invocation, code: str) -> None:
    """Searches code for forbidden file accesses and for shell commands, where these are written as literals."""
    for pattern, access in ((_OPENS, PathAccess.READ), (_DELETES, PathAccess.DELETE)):
        for match in pattern.finditer(code):
            name = re.sub("^~(?=/|$)", lambda _: call.scope.value("HOME"), match["text"])
            effect = assess_path(name, access, call.scope.directory, call.collector.location)
            if effect.kind is EffectKind.FORBIDDEN:
                call.record(effect.kind, effect.reason)
    if _KEYS_FROM_HOME.search(code):
        call.record(EffectKind.FORBIDDEN, "runs code that opens the user's keys or the hub's home")
    if _DELETES_HOME.search(code):
        call.record(EffectKind.FORBIDDEN, "runs code that deletes the user's home")
    for match in (*_RUNS_COMMAND.finditer(code), *_RUNS_COMMAND_IN_BRACES.finditer(code)):
        call.follow_script(match["text"])


PROGRAMS = by_program_name(
    {
        "sh bash dash zsh ksh ash fish csh tcsh": _shell,
        "source .": _source,
        "python pypy": Interpreter("-c", "-m -W -X"),
        "node nodejs": Interpreter("-e --eval -p --print", "-r --require --import"),
        "perl ruby": Interpreter("-e -E", "-I -M -r"),
        "php": Interpreter("-r", "-d"),
    }
)
