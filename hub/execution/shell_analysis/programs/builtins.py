"""The shell's own commands, which change its state or only print."""

import os
import re
from dataclasses import replace
from pathlib import Path

from hub.execution.shell_analysis.marks import TOKEN, UNKNOWN, is_marked
from hub.execution.shell_analysis.paths import PathAccess, locate
from hub.execution.shell_analysis.programs.invocation import Invocation, table
from hub.execution.shell_analysis.programs.options import parse_options
from hub.execution.shell_analysis.shell.scope import ScopeResult, distinct
from hub.execution.shell_analysis.shell.words import unescape

_FILE_TEST = re.compile(r"-[bcdefghkLNOGprsSuwx]")
_MAX_PRINTF_VALUES = 64


def _cd(call: Invocation) -> ScopeResult:
    options = parse_options(call.args)
    scope = call.scope
    target = options.operands[0] if options.operands else scope.value("HOME")
    target = scope.value("OLDPWD") if target == "-" else target
    if len(options.operands) > 1 or (call.name == "pushd" and not re.match(r"[^+-]", "".join(call.args))):
        target = UNKNOWN
    call.touch(PathAccess.LIST, target)
    folder = locate(target, scope.directory)
    if ".." in target.split("/") and scope.directory and not options.has("-P"):
        # The shell takes `..` by name, before it follows links.
        target = os.path.normpath(Path(scope.value("PWD")) / target)
        call.touch(PathAccess.LIST, target)
        folder = locate(target, scope.directory) if folder else None
    moved = scope.enter(folder)
    if folder and not is_marked(scope.value("PWD")):
        moved = moved.assign({"PWD": os.path.normpath(Path(scope.value("PWD")) / target)})
    if call.name == "pushd":
        moved = replace(moved, earlier=(*scope.earlier, scope.directory))
    is_sure = folder and options.only("-L -P") and _is_there(folder, call)
    return ScopeResult([moved], [] if is_sure else [scope], "" if call.name == "cd" else UNKNOWN)


def _is_there(folder: Path, call: Invocation) -> bool:
    if any(folder.is_relative_to(gone) or is_marked(str(gone)) for gone in call.findings.removed):
        return False
    return folder in call.findings.made or (os.path.isdir(folder) and os.access(folder, os.X_OK))  # noqa: PTH112


def _popd(call: Invocation) -> ScopeResult:
    earlier = call.scope.earlier
    folder = earlier[-1] if earlier and not call.args else None
    return ScopeResult.either([replace(call.scope.enter(folder), earlier=earlier[:-1])])


def _declare(call: Invocation) -> ScopeResult:
    options = parse_options(call.args)
    scope = call.scope
    if not options.operands:
        call.runs("prints the environment")
    if call.name != "export" and options.has("-n"):
        call.unresolved("makes one variable stand for another")
    _calculate(call, [operand for operand in options.operands if options.has("-i") or "[" in operand.partition("=")[0]])
    for operand in options.operands:
        name, equals, value = operand.partition("=")
        value = value if equals else scope.value(name)
        is_exported = call.name == "export" or options.has("-x")
        call.assign(f"{name}={value}", exported=is_exported)
        assigned = {name: value if options.only("-x -r -g") else UNKNOWN}
        scope = scope.export(assigned) if is_exported else scope.assign(assigned)
    if call.name == "readonly" or options.has("-r"):
        call.runs("makes a variable read-only")
    return ScopeResult.either([scope], "")


def _set_variables(call: Invocation, names: list[str], values: list[str]) -> ScopeResult:
    _calculate(call, [name for name in names if not name.isidentifier()])
    for name in names:
        for value in values:
            call.assign(f"{name}={value}", exported=False)
    filled = distinct(call.scope.assign(dict.fromkeys(names, value)) for value in values)
    return ScopeResult(filled, [call.scope.assign(dict.fromkeys(names, UNKNOWN))], "")


def _read(call: Invocation) -> ScopeResult:
    options = parse_options(call.args, "-a -d -i -n -N -p -t -u")
    names = options.operands + options.values("-a") or ["REPLY"]
    is_whole_line = len(names) == 1 and options.only("-r -d") and not any(options.values("-d"))
    lines = call.stdin.text.splitlines() if call.stdin and is_whole_line else []
    is_plain = lines and not any(re.search(r"\\|^\s|\s$", line) for line in lines)
    return _set_variables(call, names, lines if is_plain else [UNKNOWN])


def _forget(call: Invocation) -> ScopeResult:
    if call.name in ("mapfile", "readarray") and parse_options(call.args).has("-C"):
        call.unresolved("runs a command for each line")
    _calculate(call, [arg for arg in call.args if call.name == "let" or not arg.isidentifier()])
    names = [name for arg in call.args if not arg.startswith("-") for name in re.findall(r"^[A-Za-z_]\w*", arg)]
    return ScopeResult.either(_set_variables(call, names, [TOKEN if call.name == "let" else UNKNOWN]).succeeded)


def _set(call: Invocation) -> ScopeResult:
    options = parse_options([re.sub(r"^\+", "-", arg) for arg in call.args], "-o")
    if not call.args or not options.only("-e -u -x -v -o -E") or {"allexport", "keyword"} & set(options.values("-o")):
        call.runs("prints or changes the shell's settings")
    return ScopeResult([replace(call.scope, arguments=(UNKNOWN,)) if options.operands else call.scope], [], "")


def _shift(call: Invocation) -> ScopeResult:
    arguments = call.scope.arguments
    return ScopeResult.either(
        [replace(call.scope, arguments=(UNKNOWN,) if call.args else arguments[1:] or (UNKNOWN,))], ""
    )


def _jump(call: Invocation) -> ScopeResult:
    if call.name != "exit":
        call.shell.jump(call.scope)
    return ScopeResult([], [], "")


def _eval(call: Invocation) -> ScopeResult:
    return call.script(" ".join(call.args))


def _defer(call: Invocation) -> None:
    """`trap` and `alias` keep text to be run later."""
    call.runs()
    texts = parse_options(call.args).operands
    for text in texts[:1] if call.name == "trap" else [text.partition("=")[2] for text in texts]:
        call.script(text)


def _echo(call: Invocation) -> ScopeResult:
    words = list(call.args)
    flags = ""
    while words and re.fullmatch("-[neE]+", words[0]):
        flags += words.pop(0)
    text = " ".join(words)
    if "\\" in text:
        # Shells differ on whether a plain echo reads escapes.
        text = unescape(text) if "e" in flags else text + UNKNOWN
    return call.prints(text if "n" in flags else f"{text}\n")


def _printf(call: Invocation) -> ScopeResult:
    options = parse_options(call.args, "-v", stop_at_operand=True)
    if names := options.values("-v"):
        return ScopeResult.either(_set_variables(call, names, [UNKNOWN]).succeeded)
    layout, *values = options.operands or [""]
    pieces = unescape(layout).split("%s")
    if "%" in "".join(pieces) or len(values) > _MAX_PRINTF_VALUES:
        return call.prints(UNKNOWN)
    output = ""
    while True:
        output += pieces[0] + "".join((values.pop(0) if values else "") + piece for piece in pieces[1:])
        if not values or len(pieces) == 1:
            return call.prints(output)


def _test(call: Invocation) -> ScopeResult:
    for before, operator, after in zip(["", *call.args], call.args, call.args[1:], strict=False):
        if _FILE_TEST.fullmatch(operator) and after == UNKNOWN:
            call.runs("asks whether a file exists that cannot be told")
        elif _FILE_TEST.fullmatch(operator):
            call.touch(PathAccess.LIST, after)
        elif operator in ("-nt", "-ot", "-ef"):
            call.touch(PathAccess.LIST, before, after)
        elif operator == "-v" or (call.name == "[[" and re.fullmatch("-(eq|ne|[lg][te])", operator)):
            _calculate(call, [before, after])
    return call.prints("")


def _calculate(call: Invocation, expressions: list[str]) -> None:
    for expression in expressions:
        call.findings.calculated(expression, call.scope, call.subject)


def _printenv(call: Invocation) -> ScopeResult:
    call.runs("prints the environment")
    return call.prints("".join(f"{call.scope.value(name)}\n" for name in call.args) or UNKNOWN)


PROGRAMS = table(
    {
        "cd pushd": _cd,
        "popd": _popd,
        "export declare typeset local readonly": _declare,
        "read": _read,
        "unset let mapfile readarray getopts": _forget,
        "set": _set,
        "shift": _shift,
        "exit return break continue": _jump,
        "eval": _eval,
        "trap alias": _defer,
        "echo": _echo,
        "printf": _printf,
        "printenv": _printenv,
        "test [ [[": _test,
        "pwd": lambda call: call.prints(f"{call.scope.directory or UNKNOWN}\n"),
        "true false : sleep wait": lambda call: call.prints(""),
    }
)
