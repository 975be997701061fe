"""Analyzes sed and awk, which only read unless their scripts say otherwise."""

import re

from hub.execution.shell_analysis.paths import PathAccess
from hub.execution.shell_analysis.placeholders import UNKNOWN
from hub.execution.shell_analysis.programs.interpreters import scan_code
from hub.execution.shell_analysis.programs.invocation import Invocation, by_program_name
from hub.execution.shell_analysis.programs.options import parse_options
from hub.execution.shell_analysis.programs.readers import check_unknown_arguments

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
_AWK_SIDE_EFFECTS = re.compile(r"\b(?:system|getline|ENVIRON|ARGV|ARGC|SYMTAB)\b|@|(?<!\|)\|(?!\|)")
_AWK_PRINT = re.compile(r"\bprintf?\b(?:,\s*\n|\\\n|[^;}\n])*")
_AWK_FILE = re.compile(r'(>|getline[^<;\n]{0,40}<)\s*"([^"\n]+)"')


def _sed(call: Invocation) -> None:
    options = parse_options(call.args, "-e --expression -f --file -l --line-length", attached="-i -I")
    in_place = options.has("-i -I --in-place")
    # BSD sed takes the backup's suffix as a word of its own, most often an empty one.
    operands = [operand for operand in options.operands if operand or not in_place]
    scripts = options.values("-e --expression")
    if options.has("-f --file"):
        call.record_command("runs a sed script from a file")
        call.record_access(PathAccess.READ, *options.values("-f --file"))
    elif not scripts:
        scripts = operands[:1]
        operands = operands[1:]
    call.record_access(PathAccess.WRITE if in_place else PathAccess.READ, *operands)
    _analyze_sed_script(call, "\n".join(scripts))
    check_unknown_arguments(call)


def _analyze_sed_script(call: Invocation, script: str) -> None:
    position = 0
    while position < len(script):
        if len(script) > _MAX_SCRIPT or not (command := _SED_COMMAND.match(script, position)):
            call.record_command("runs a sed script that is not understood")
            return
        position = command.end()
        if command["io"] == "e" or "e" in (command["flags"] or ""):
            call.record_command("makes sed run a command")
            call.follow_script(command["operand"] or UNKNOWN)
        elif command["io"]:
            call.record_access(PathAccess.READ if command["io"] in "rR" else PathAccess.WRITE, command["operand"])
        if command["file"] is not None:
            call.record_access(PathAccess.WRITE, command["file"])


def _awk(call: Invocation) -> None:
    value_options = "-F --field-separator -v --assign -f --file -e --source -i --include"
    options = parse_options(call.args, value_options, stop_at_operand=True)
    programs = options.values("-e --source")
    operands = options.operands
    if not options.only("-F --field-separator -v --assign -e --source --csv --posix --version"):
        call.record_command("gives awk a script or an extension")
    call.record_access(PathAccess.READ, *options.values("-f --file"))
    if not programs and not options.has("-f --file"):
        programs = operands[:1]
        operands = operands[1:]
    access = PathAccess.WRITE if "inplace" in options.values("-i --include") else PathAccess.READ
    call.record_access(access, *(name for name in operands if not re.match(r"\w+=", name)))
    for program in programs:
        if len(program) > _MAX_SCRIPT:
            call.record_command("runs an awk program that is too long to be read")
            continue
        code = _AWK_LITERAL.sub('""', program)
        if (
            _AWK_SIDE_EFFECTS.search(code)
            or re.search(r"system\s*\(", program)
            or any(">" in _without_brackets(match[0]) for match in _AWK_PRINT.finditer(code))
        ):
            call.record_command("makes awk write, run or read something more")
            scan_code(call, program)
            for operator, name in _AWK_FILE.findall(program):
                call.record_access(PathAccess.WRITE if operator == ">" else PathAccess.READ, name)
    check_unknown_arguments(call)


def _without_brackets(statement: str) -> str:
    """Removes what is in brackets, because there `>` is a comparison and not a redirect."""
    depth = 0
    kept = []
    for character in statement:
        depth += {"(": 1, ")": -1}.get(character, 0)
        if depth <= 0:
            kept.append(character)
    return "".join(kept)


PROGRAMS = by_program_name({"sed gsed": _sed, "awk gawk mawk nawk": _awk})
