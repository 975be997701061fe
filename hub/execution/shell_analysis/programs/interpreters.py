"""Shells, which are followed, and other languages, whose code is only skimmed for the plainest harm."""

import re
from dataclasses import dataclass, replace

from hub.core.toolcalls import EffectKind
from hub.execution.shell_analysis.marks import UNKNOWN
from hub.execution.shell_analysis.paths import PathAccess, is_stream, touch
from hub.execution.shell_analysis.programs.dispatch import dispatch
from hub.execution.shell_analysis.programs.invocation import Invocation, table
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
_STARTS = re.compile(rf"\b(?:system|popen|execSync|subprocess\.\w+){_ARGUMENT}(?=\s*[,)])")
_STARTS_IN_BRACES = re.compile(r"(?:\bsystem[ (]\s*qq?|\bqx|%x)\{(?P<text>[^{}\n]{1,500})\}")
"""Perl's and Ruby's other quotes."""


def _shell(call: Invocation) -> ScopeResult | None:
    args = [re.sub(r"^\+(?=[a-zA-Z])", "-", arg) for arg in call.args]
    options = parse_options(args, "-o -O --rcfile --init-file", stop_at_operand=True)
    operands = options.operands
    if options.has("-i -O --rcfile --init-file") or call.name not in ("sh", "bash", "dash"):
        call.runs()
        call.touch(PathAccess.READ, *options.values("--rcfile --init-file"))
    if options.has("-c") and operands:
        inherited = call.scope.for_new_shell(tuple(operands[2:])).assign({"0": "".join(operands[1:2])})
        return call.prints(replace(call, scope=inherited).script(operands[0]).output)
    if operands and operands[0] != "-" and not options.has("-s") and not is_stream(operands[0]):
        call.runs(f"runs the script {operands[0]}")
        call.touch(PathAccess.READ, operands[0])
        call.mention(*operands[1:])
    elif not options.has("--version"):
        text = call.stdin.text if call.stdin and not "".join(operands).startswith("/dev/fd/") else UNKNOWN
        call.runs("runs its input as a script")
        replace(call, stdin=None, scope=call.scope.for_new_shell((UNKNOWN,))).script(text)
    return None


def _source(call: Invocation) -> None:
    call.runs(f"runs the script {''.join(call.args[:1])}")
    call.touch(PathAccess.READ, *call.args[:1])
    if call.args and is_stream(call.args[0]):
        call.script(call.stdin.text if call.stdin and call.args[0] == "/dev/stdin" else UNKNOWN)


@dataclass(frozen=True)
class Language:
    code: str
    valued: str = ""

    def __call__(self, call: Invocation) -> None:
        if call.args[:2] != ["-m", "json.tool"]:
            call.runs()
        if self.code == "-c" and call.args[:1] == ["-m"] and call.args[1:]:
            dispatch(call, call.args[1:])
            return
        options = parse_options(call.args, f"{self.code} {self.valued}", attached="-i", stop_at_operand=True)
        programs = options.values(self.code)
        call.mention(*options.operands)
        if not programs and options.operands[:1] in ([], ["-"]) and call.stdin and not options.has("-m"):
            programs = [call.stdin.text]
        if UNKNOWN in [program.strip() for program in programs] or (not programs and "/dev/fd/63" in call.args[:1]):
            call.unresolved("runs code that cannot be told without running it")
        for program in programs:
            skim_code(call, program)


def skim_code(call: Invocation, code: str) -> None:
    for pattern, access in ((_OPENS, PathAccess.READ), (_DELETES, PathAccess.DELETE)):
        for match in pattern.finditer(code):
            name = re.sub("^~(?=/|$)", lambda _: call.scope.value("HOME"), match["text"])
            effect = touch(name, access, call.scope.directory, call.findings.place)
            if effect.kind is EffectKind.FORBIDDEN:
                call.note(effect.kind, effect.reason)
    if _KEYS_FROM_HOME.search(code):
        call.note(EffectKind.FORBIDDEN, "runs code that opens the user's keys or the hub's home")
    if _DELETES_HOME.search(code):
        call.note(EffectKind.FORBIDDEN, "runs code that deletes the user's home")
    for match in (*_STARTS.finditer(code), *_STARTS_IN_BRACES.finditer(code)):
        call.script(match["text"])


PROGRAMS = table(
    {
        "sh bash dash zsh ksh ash fish csh tcsh": _shell,
        "source .": _source,
        "python pypy": Language("-c", "-m -W -X"),
        "node nodejs": Language("-e --eval -p --print", "-r --require --import"),
        "perl ruby": Language("-e -E", "-I -M -r"),
        "php": Language("-r", "-d"),
    }
)
