"""Analyzes the shell's built-in commands, which change its state or only print."""

import os
import re
from dataclasses import replace
from pathlib import Path

from hub.execution.shell_analysis.paths import PathAccess, resolve_path
from hub.execution.shell_analysis.placeholders import SAFE_VALUE, UNKNOWN, has_placeholder
from hub.execution.shell_analysis.programs.invocation import Invocation, by_program_name
from hub.execution.shell_analysis.programs.options import parse_options
from hub.execution.shell_analysis.shell.scope import ScopeResult, unique_scopes
from hub.execution.shell_analysis.shell.words import unescape

_FILE_TEST = re.compile(r"-[bcdefghkLNOGprsSuwx]")
_MAX_PRINTF_VALUES = 64


def _cd(call: Invocation) -> ScopeResult:
    options = parse_options(call.args)
    scope = call.scope
    target = options.operands[0] if options.operands else scope.value("HOME")
    if target == "-":
        target = scope.value("OLDPWD")
    if len(options.operands) > 1 or (call.name == "pushd" and not re.match(r"[^+-]", "".join(call.args))):
        target = UNKNOWN
    call.record_access(PathAccess.LIST, target)
    folder = resolve_path(target, scope.directory)
    if ".." in target.split("/") and scope.directory and not options.has("-P"):
        # The shell resolves `..` in the text of the path, before it follows links.
        target = os.path.normpath(Path(scope.value("PWD")) / target)
        call.record_access(PathAccess.LIST, target)
        folder = resolve_path(target, scope.directory) if folder else None
    moved = scope.enter(folder)
    if folder and not has_placeholder(scope.value("PWD")):
        moved = moved.assign({"PWD": os.path.normpath(Path(scope.value("PWD")) / target)})
    if call.name == "pushd":
        moved = replace(moved, directory_stack=(*scope.directory_stack, scope.directory))
    cannot_fail = folder and options.only("-L -P") and _folder_exists(folder, call)
    return ScopeResult([moved], [] if cannot_fail else [scope], "" if call.name == "cd" else UNKNOWN)


def _folder_exists(folder: Path, call: Invocation) -> bool:
    """Says whether the folder is sure to exist, given what earlier parts of the command create and remove."""
    if any(folder.is_relative_to(gone) or has_placeholder(str(gone)) for gone in call.collector.removed):
        return False
    return folder in call.collector.created or (os.path.isdir(folder) and os.access(folder, os.X_OK))  # noqa: PTH112


def _popd(call: Invocation) -> ScopeResult:
    directory_stack = call.scope.directory_stack
    folder = directory_stack[-1] if directory_stack and not call.args else None
    return ScopeResult.any_status([replace(call.scope.enter(folder), directory_stack=directory_stack[:-1])])


def _declare(call: Invocation) -> ScopeResult:
    options = parse_options(call.args)
    scope = call.scope
    if not options.operands:
        call.record_command("prints the environment")
    if call.name != "export" and options.has("-n"):
        call.record_unresolved("makes one variable stand for another")
    _check_arithmetic(
        call, [operand for operand in options.operands if options.has("-i") or "[" in operand.partition("=")[0]]
    )
    for operand in options.operands:
        name, equals, value = operand.partition("=")
        value = value if equals else scope.value(name)
        is_exported = call.name == "export" or options.has("-x")
        call.assign(f"{name}={value}", exported=is_exported)
        assigned = {name: value if options.only("-x -r -g") else UNKNOWN}
        scope = scope.export(assigned) if is_exported else scope.assign(assigned)
    if call.name == "readonly" or options.has("-r"):
        call.record_command("makes a variable read-only")
    return ScopeResult.any_status([scope], "")


def _set_variables(call: Invocation, names: list[str], values: list[str]) -> ScopeResult:
    _check_arithmetic(call, [name for name in names if not name.isidentifier()])
    for name in names:
        for value in values:
            call.assign(f"{name}={value}", exported=False)
    filled = unique_scopes(call.scope.assign(dict.fromkeys(names, value)) for value in values)
    return ScopeResult(filled, [call.scope.assign(dict.fromkeys(names, UNKNOWN))], "")


def _read(call: Invocation) -> ScopeResult:
    options = parse_options(call.args, "-a -d -i -n -N -p -t -u")
    names = options.operands + options.values("-a") or ["REPLY"]
    is_whole_line = len(names) == 1 and options.only("-r -d") and not any(options.values("-d"))
    lines = call.stdin.text.splitlines() if call.stdin and is_whole_line else []
    is_plain = lines and not any(re.search(r"\\|^\s|\s$", line) for line in lines)
    return _set_variables(call, names, lines if is_plain else [UNKNOWN])


def _set_untracked(call: Invocation) -> ScopeResult:
    """Handles the builtins that set variables to values which the analysis does not track."""
    if call.name in ("mapfile", "readarray") and parse_options(call.args).has("-C"):
        call.record_unresolved("runs a command for each line")
    _check_arithmetic(call, [arg for arg in call.args if call.name == "let" or not arg.isidentifier()])
    names = [name for arg in call.args if not arg.startswith("-") for name in re.findall(r"^[A-Za-z_]\w*", arg)]
    return ScopeResult.any_status(
        _set_variables(call, names, [SAFE_VALUE if call.name == "let" else UNKNOWN]).succeeded
    )


def _set(call: Invocation) -> ScopeResult:
    options = parse_options([re.sub(r"^\+", "-", arg) for arg in call.args], "-o")
    if not call.args or not options.only("-e -u -x -v -o -E") or {"allexport", "keyword"} & set(options.values("-o")):
        call.record_command("prints or changes the shell's settings")
    return ScopeResult([replace(call.scope, arguments=(UNKNOWN,)) if options.operands else call.scope], [], "")


def _shift(call: Invocation) -> ScopeResult:
    remaining = call.scope.arguments[1:]
    if call.args or not remaining:
        remaining = (UNKNOWN,)
    return ScopeResult.any_status([replace(call.scope, arguments=remaining)], "")


def _jump(call: Invocation) -> ScopeResult:
    if call.name != "exit":
        call.shell.jump(call.scope)
    return ScopeResult([], [], "")


def _eval(call: Invocation) -> ScopeResult:
    return call.follow_script(" ".join(call.args))


def _trap_or_alias(call: Invocation) -> None:
    """Handles `trap` and `alias`, which store text to be run later."""
    call.record_command()
    texts = parse_options(call.args).operands
    for text in texts[:1] if call.name == "trap" else [text.partition("=")[2] for text in texts]:
        call.follow_script(text)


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
        return ScopeResult.any_status(_set_variables(call, names, [UNKNOWN]).succeeded)
    template, *values = options.operands or [""]
    pieces = unescape(template).split("%s")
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
            call.record_command("asks whether a file exists that cannot be told")
        elif _FILE_TEST.fullmatch(operator):
            call.record_access(PathAccess.LIST, after)
        elif operator in ("-nt", "-ot", "-ef"):
            call.record_access(PathAccess.LIST, before, after)
        elif operator == "-v" or (call.name == "[[" and re.fullmatch("-(eq|ne|[lg][te])", operator)):
            _check_arithmetic(call, [before, after])
    return call.prints("")


def _check_arithmetic(call: Invocation, expressions: list[str]) -> None:
    for expression in expressions:
        call.collector.check_arithmetic(expression, call.scope, call.subject)


def _printenv(call: Invocation) -> ScopeResult:
    call.record_command("prints the environment")
    return call.prints("".join(f"{call.scope.value(name)}\n" for name in call.args) or UNKNOWN)


PROGRAMS = by_program_name(
    {
        "cd pushd": _cd,
        "popd": _popd,
        "export declare typeset local readonly": _declare,
        "read": _read,
        "unset let mapfile readarray getopts": _set_untracked,
        "set": _set,
        "shift": _shift,
        "exit return break continue": _jump,
        "eval": _eval,
        "trap alias": _trap_or_alias,
        "echo": _echo,
        "printf": _printf,
        "printenv": _printenv,
        "test [ [[": _test,
        "pwd": lambda call: call.prints(f"{call.scope.directory or UNKNOWN}\n"),
        "true false : sleep wait": lambda call: call.prints(""),
    }
)
