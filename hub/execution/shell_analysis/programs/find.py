"""Analyzes find and fd, which list files and may run a command on each."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from hub.execution.shell_analysis.paths import PathAccess, is_vital, resolve_path
from hub.execution.shell_analysis.placeholders import SOME_NAME, UNKNOWN
from hub.execution.shell_analysis.programs.dispatch import dispatch
from hub.execution.shell_analysis.programs.invocation import Invocation, by_program_name, names_below
from hub.execution.shell_analysis.programs.options import parse_options
from hub.execution.shell_analysis.programs.readers import check_unknown_arguments
from hub.execution.shell_analysis.shell.scope import ScopeResult

_NARROWING = re.compile(r"-(i?(name|path|wholename|regex|lname)|[acm](time|min)|size|perm|user|group|newer[aBcm]t)")
_TAKES_VALUE = re.compile(r"-(x?type|m(in|ax)depth|regextype|printf|links|inum|[ug]id|fstype)")
_COMPARING = re.compile(r"-([ac]?newer|newer[aBcm][aBcm]|samefile)")
_WRITING = ("-fprint", "-fprint0", "-fprintf", "-fls")
_RUNNING = ("-exec", "-execdir", "-ok", "-okdir")


def _find(call: Invocation) -> ScopeResult:
    args = list(call.args)
    while args and re.fullmatch(r"-[DHLPEXdfsx]|-O\d|--", args[0]):
        del args[: 2 if args[0] == "-D" else 1]
    given = list(takewhile(lambda arg: not arg.startswith("-") and arg not in ("(", "!"), args))
    roots = given or ["."]
    call.record_access(PathAccess.LIST, *roots)
    if {"-L", "-follow"} & set(call.args):
        call.follow_links(PathAccess.LIST, *roots)
    check_unknown_arguments(call)
    narrowed = False
    prints_names = True
    previous = ""
    rest = iter(args[len(given) :])
    for arg in rest:
        if _NARROWING.fullmatch(arg):
            value = next(rest, "")
            if value != "*" and previous not in ("!", "-not"):
                narrowed = True
        elif _TAKES_VALUE.fullmatch(arg):
            next(rest, "")
        elif _COMPARING.fullmatch(arg):
            call.record_access(PathAccess.LIST, next(rest, ""))
        elif arg in _WRITING:
            call.record_access(PathAccess.WRITE, next(rest, ""))
        elif arg == "-files0-from":
            call.record_unresolved("searches folders that a file names")
        elif arg == "-delete":
            call.record_access(PathAccess.DELETE, *_possible_matches(call, roots, narrowed=narrowed))
        elif arg in _RUNNING:
            words = _command_words(rest)
            for name in _possible_matches(call, roots, narrowed=narrowed):
                inner = call.in_folder(name.removesuffix(SOME_NAME)) if arg.endswith("dir") else call
                _run_on(inner, words, f"./{SOME_NAME}" if arg.endswith("dir") else name)
        if arg == "-empty":
            narrowed = True
        if arg in ("-printf", "-ls", *_RUNNING):
            prints_names = False
        previous = arg
    if not prints_names:
        return call.prints(UNKNOWN)
    return call.prints("".join(f"{name}\n" for name in _possible_matches(call, roots, narrowed=narrowed)))


def _command_words(rest: Iterator[str]) -> list[str]:
    """Takes the words of an `-exec`, up to the `;` or `{} +` that ends them."""
    words: list[str] = []
    for word in rest:
        words.append(word)
        if word == ";" or words[-2:] == ["{}", "+"]:
            return words[:-1]
    return words


def _possible_matches(call: Invocation, roots: list[str], *, narrowed: bool) -> list[str]:
    """Returns placeholders for the names that the search may find.

    If nothing narrows the search of a vital folder, the folder itself is included, because all of it is affected.
    """
    paths = {root: resolve_path(root, call.scope.directory) for root in roots}
    whole = [root for root, path in paths.items() if path and not narrowed and is_vital(path, call.collector.location)]
    return names_below(roots).splitlines() + whole


def _run_on(call: Invocation, words: list[str], name: str) -> None:
    dispatch(replace(call, stdin=None), [word.replace("{}", name) for word in words])


def _fd(call: Invocation) -> ScopeResult | None:
    own_args = list(takewhile(lambda arg: arg not in ("-x", "-X", "--exec", "--exec-batch"), call.args))
    folder_options = "--search-path --base-directory"
    options = parse_options(
        own_args, f"-e --extension -t --type -d --max-depth -E --exclude -S --size -c -j {folder_options}"
    )
    roots = options.operands[1:] + options.values(folder_options) or ["."]
    call.record_access(PathAccess.LIST, *roots)
    check_unknown_arguments(call)
    if options.has("-x -X --exec --exec-batch"):
        call.record_unresolved("runs a command that is not understood")
    if words := call.args[len(own_args) + 1 :]:
        call.record_command()
        for name in names_below(roots).splitlines():
            _run_on(call, words if "{}" in " ".join(words) else [*words, "{}"], name)
        return None
    return call.prints(names_below(roots))


PROGRAMS = by_program_name({"find gfind": _find, "fd fdfind": _fd})
