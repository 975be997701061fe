"""sed and awk, which only read unless their programs say otherwise."""

import re

from hub.execution.shell_analysis.marks import UNKNOWN
from hub.execution.shell_analysis.paths import PathAccess
from hub.execution.shell_analysis.programs.interpreters import skim_code
from hub.execution.shell_analysis.programs.invocation import Invocation, table
from hub.execution.shell_analysis.programs.options import parse_options
from hub.execution.shell_analysis.programs.readers import doubt_unknown_words

_MAX_SCRIPT = 4000
_BRACKETS = r"\[\^?\]?(?:\[:\w+:\]|[^\]\n]){0,80}+\]"
_ADDRESS = (
    rf"(?:[\d$~+,! \t\ufdd1]|/(?:\\.|{_BRACKETS}|[^/\\\n])*+/[IM]*|\\(?P<a>[^\n\\])(?:\\.|(?!(?P=a)).)*+(?P=a))*+"
)
_SED_COMMAND = re.compile(
    rf"[\s;]*+{_ADDRESS}(?:"
    r"(?P<io>[rRwWe])[ \t]*(?P<operand>[^\n]*)"
    rf"|[sy](?P<d>[^\n\\])(?:\\.|(?!(?P=d))(?:{_BRACKETS}|.))*+(?P=d)(?:\\.|(?!(?P=d)).)*+(?P=d)"
    r"(?P<flags>[gpiImMe\d]*)(?:w[ \t]*(?P<file>[^\n]*))?"
    r"|[aic](?:\\.|[^\n\\])*|#[^\n]*|[:btT][ \t]*\w*|[{}=dDgGhHlnNpPqQxzF]\d*|\Z)",
    re.DOTALL,
)
_AWK_LITERAL = re.compile(r'"(?:\\.|[^"\\\n])*+"|(?:^|(?<=[~(,!&|{};\n]))[ \t]*/(?:\\.|[^/\\\n])++/')
_AWK_ACTS = re.compile(r"\b(?:system|getline|ENVIRON|ARGV|ARGC|SYMTAB)\b|@|(?<!\|)\|(?!\|)")
_AWK_PRINT = re.compile(r"\bprintf?\b(?:,\s*\n|\\\n|[^;}\n])*")
_AWK_FILE = re.compile(r'(>|getline[^<;\n]{0,40}<)\s*"([^"\n]+)"')


def _sed(call: Invocation) -> None:
    options = parse_options(call.args, "-e --expression -f --file -l --line-length", attached="-i -I")
    in_place = options.has("-i -I --in-place")
    # BSD sed takes the backup's suffix as a word of its own, most often an empty one.
    operands = [operand for operand in options.operands if operand or not in_place]
    scripts = options.values("-e --expression")
    if options.has("-f --file"):
        call.runs("runs a sed script from a file")
        call.touch(PathAccess.READ, *options.values("-f --file"))
    elif not scripts:
        scripts = operands[:1]
        operands = operands[1:]
    call.touch(PathAccess.WRITE if in_place else PathAccess.READ, *operands)
    _judge_sed_script(call, "\n".join(scripts))
    doubt_unknown_words(call)


def _judge_sed_script(call: Invocation, script: str) -> None:
    position = 0
    while position < len(script):
        if len(script) > _MAX_SCRIPT or not (command := _SED_COMMAND.match(script, position)):
            call.runs("runs a sed script that is not understood")
            return
        position = command.end()
        if command["io"] == "e" or "e" in (command["flags"] or ""):
            call.runs("makes sed run a command")
            call.script(command["operand"] or UNKNOWN)
        elif command["io"]:
            call.touch(PathAccess.READ if command["io"] in "rR" else PathAccess.WRITE, command["operand"])
        if command["file"] is not None:
            call.touch(PathAccess.WRITE, command["file"])


def _awk(call: Invocation) -> None:
    valued = "-F --field-separator -v --assign -f --file -e --source -i --include"
    options = parse_options(call.args, valued, stop_at_operand=True)
    programs = options.values("-e --source")
    operands = options.operands
    if not options.only("-F --field-separator -v --assign -e --source --csv --posix --version"):
        call.runs("gives awk a script or an extension")
    call.touch(PathAccess.READ, *options.values("-f --file"))
    if not programs and not options.has("-f --file"):
        programs = operands[:1]
        operands = operands[1:]
    access = PathAccess.WRITE if "inplace" in options.values("-i --include") else PathAccess.READ
    call.touch(access, *(name for name in operands if not re.match(r"\w+=", name)))
    for program in programs:
        if len(program) > _MAX_SCRIPT:
            call.runs("runs an awk program that is too long to be read")
            continue
        code = _AWK_LITERAL.sub('""', program)
        if (
            _AWK_ACTS.search(code)
            or re.search(r"system\s*\(", program)
            or any(">" in _unbracketed(match[0]) for match in _AWK_PRINT.finditer(code))
        ):
            call.runs("makes awk write, run or read something more")
            skim_code(call, program)
            for operator, name in _AWK_FILE.findall(program):
                call.touch(PathAccess.WRITE if operator == ">" else PathAccess.READ, name)
    doubt_unknown_words(call)


def _unbracketed(statement: str) -> str:
    """In brackets, `>` compares."""
    depth = 0
    kept = []
    for character in statement:
        depth += {"(": 1, ")": -1}.get(character, 0)
        if depth <= 0:
            kept.append(character)
    return "".join(kept)


PROGRAMS = table({"sed gsed": _sed, "awk gawk mawk nawk": _awk})
