"""find and fd, which list files and may run a command on each."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from hub.execution.shell_analysis.marks import SOME, UNKNOWN
from hub.execution.shell_analysis.paths import PathAccess, is_vital, locate
from hub.execution.shell_analysis.programs.dispatch import dispatch
from hub.execution.shell_analysis.programs.invocation import Invocation, names_below, table
from hub.execution.shell_analysis.programs.options import parse_options
from hub.execution.shell_analysis.programs.readers import doubt_unknown_words
from hub.execution.shell_analysis.shell.scope import ScopeResult

_NARROWING = re.compile(r"-(i?(name|path|wholename|regex|lname)|[acm](time|min)|size|perm|user|group|newer[aBcm]t)")
_VALUED = re.compile(r"-(x?type|m(in|ax)depth|regextype|printf|links|inum|[ug]id|fstype)")
_COMPARING = re.compile(r"-([ac]?newer|newer[aBcm][aBcm]|samefile)")
_WRITING = ("-fprint", "-fprint0", "-fprintf", "-fls")
_RUNNING = ("-exec", "-execdir", "-ok", "-okdir")


def _find(call: Invocation) -> ScopeResult:
    args = list(call.args)
    while args and re.fullmatch(r"-[DHLPEXdfsx]|-O\d|--", args[0]):
        del args[: 2 if args[0] == "-D" else 1]
    given = list(takewhile(lambda arg: not arg.startswith("-") and arg not in ("(", "!"), args))
    roots = given or ["."]
    call.touch(PathAccess.LIST, *roots)
    if {"-L", "-follow"} & set(call.args):
        call.follow_links(PathAccess.LIST, *roots)
    doubt_unknown_words(call)
    narrowed = False
    prints_names = True
    previous = ""
    rest = iter(args[len(given) :])
    for arg in rest:
        if _NARROWING.fullmatch(arg):
            narrowed |= next(rest, "") != "*" and previous not in ("!", "-not")
        elif _VALUED.fullmatch(arg):
            next(rest, "")
        elif _COMPARING.fullmatch(arg):
            call.touch(PathAccess.LIST, next(rest, ""))
        elif arg in _WRITING:
            call.touch(PathAccess.WRITE, next(rest, ""))
        elif arg == "-files0-from":
            call.unresolved("searches folders that a file names")
        elif arg == "-delete":
            call.touch(PathAccess.DELETE, *_found(call, roots, narrowed=narrowed))
        elif arg in _RUNNING:
            words = _command_words(rest)
            for name in _found(call, roots, narrowed=narrowed):
                inner = call.within(name.removesuffix(SOME)) if arg.endswith("dir") else call
                _run_on(inner, words, f"./{SOME}" if arg.endswith("dir") else name)
        narrowed |= arg == "-empty"
        prints_names &= arg not in ("-printf", "-ls", *_RUNNING)
        previous = arg
    return call.prints(
        "".join(f"{name}\n" for name in _found(call, roots, narrowed=narrowed)) if prints_names else UNKNOWN
    )


def _command_words(rest: Iterator[str]) -> list[str]:
    """Up to the `;` or `{} +` that ends them."""
    words: list[str] = []
    for word in rest:
        words.append(word)
        if word == ";" or words[-2:] == ["{}", "+"]:
            return words[:-1]
    return words


def _found(call: Invocation, roots: list[str], *, narrowed: bool) -> list[str]:
    """With nothing to narrow the search, acting on what is found in a vital folder is acting on the folder."""
    paths = {root: locate(root, call.scope.directory) for root in roots}
    whole = [root for root, path in paths.items() if path and not narrowed and is_vital(path, call.findings.place)]
    return names_below(roots).splitlines() + whole


def _run_on(call: Invocation, words: list[str], name: str) -> None:
    dispatch(replace(call, stdin=None), [word.replace("{}", name) for word in words])


def _fd(call: Invocation) -> ScopeResult | None:
    own = list(takewhile(lambda arg: arg not in ("-x", "-X", "--exec", "--exec-batch"), call.args))
    places = "--search-path --base-directory"
    options = parse_options(own, f"-e --extension -t --type -d --max-depth -E --exclude -S --size -c -j {places}")
    roots = options.operands[1:] + options.values(places) or ["."]
    call.touch(PathAccess.LIST, *roots)
    doubt_unknown_words(call)
    if options.has("-x -X --exec --exec-batch"):
        call.unresolved("runs a command that is not understood")
    if words := call.args[len(own) + 1 :]:
        call.runs()
        for name in names_below(roots).splitlines():
            _run_on(call, words if "{}" in " ".join(words) else [*words, "{}"], name)
        return None
    return call.prints(names_below(roots))


PROGRAMS = table({"find gfind": _find, "fd fdfind": _fd})
