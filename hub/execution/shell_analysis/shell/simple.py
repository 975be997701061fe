"""One simple command: its assignments, words and redirects."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import takewhile

from hub.core.toolcalls import EffectKind
from hub.execution.shell_analysis.limits import UnresolvableError
from hub.execution.shell_analysis.marks import UNKNOWN, fingerprint, is_marked, joined
from hub.execution.shell_analysis.paths import PathAccess, is_stream
from hub.execution.shell_analysis.programs.dispatch import dispatch
from hub.execution.shell_analysis.programs.invocation import Input, Invocation, ShellWalker
from hub.execution.shell_analysis.shell.expansion import ASSIGNMENT, Expanded, Expander
from hub.execution.shell_analysis.shell.scope import Scope, ScopeResult, distinct
from hub.execution.shell_analysis.shell.syntax import Redirect, Simple, Word

_DECLARING = {"export", "declare", "typeset", "local", "readonly"}
_SECRET_VARIABLE = re.compile(r"\$\{?\w*(TOKEN|SECRET|PASSW|CREDENTIAL|_KEY)")


@dataclass
class _Plumbing:
    stdin: Input | None
    files: list[tuple[str, PathAccess]] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)
    diverts_output: bool = False


def follow_simple(command: Simple, expander: Expander, stdin: Input | None, shell: ShellWalker) -> ScopeResult:
    try:
        return _follow(command, expander, stdin, shell)
    except UnresolvableError as error:
        shell.findings.add(EffectKind.UNRESOLVED, str(error), " ".join(word.source for word in command.words))
        return ScopeResult.either([expander.scope])


def follow_redirected(
    redirects: Iterable[Redirect], expander: Expander, stdin: Input | None, shell: ShellWalker
) -> Input | None:
    """Judges the redirects of a loop or a group, and gives its input."""
    plumbing = _plumb(redirects, expander, stdin)
    call = Invocation(shell, expander.scope, " ".join(["{ … }", *plumbing.shown]), stdin)
    for name, access in plumbing.files:
        call.touch(access, name)
    return plumbing.stdin


def _follow(command: Simple, expander: Expander, stdin: Input | None, shell: ShellWalker) -> ScopeResult:
    leading = list(takewhile(lambda word: ASSIGNMENT.match(word.source), command.words))
    words = _expand(command.words[len(leading) :], expander)
    values = [value for word in words for value in word.values]
    plumbing = _plumb(command.redirects, expander, stdin)
    before = expander.scope
    assignments = [_assign(word, expander, exported=bool(values)) for word in leading]
    subject = " ".join(filter(None, [*(each.shown for each in assignments + words), *plumbing.shown]))
    call = Invocation(shell, expander.scope, subject, plumbing.stdin)
    own_input = f" < {plumbing.stdin.source}" if plumbing.stdin and plumbing.stdin is not stdin else ""
    shell.findings.ran(subject + own_input + (f" {UNKNOWN}" if any(map(is_marked, values)) else ""))
    _judge_surroundings(call, assignments, words, plumbing)
    if not values:
        call.note(EffectKind.READ, "runs no program")
        return ScopeResult.either([expander.scope], UNKNOWN if plumbing.files else "")
    left = shell.call_function(values[0], replace(call, args=values[1:]))
    outcome = dispatch(call, values)
    unstarted = [before] if any(not is_stream(name) for name, _ in plumbing.files) else []
    names = [each.values[0].partition("=")[0] for each in assignments]
    return ScopeResult(
        _restored(outcome.succeeded + left, names, before),
        _restored(outcome.failed + left + unstarted, names, before),
        UNKNOWN if left or plumbing.diverts_output else outcome.output,
    )


def _judge_surroundings(
    call: Invocation, assignments: list[Expanded], words: list[Expanded], plumbing: _Plumbing
) -> None:
    for assignment in assignments:
        call.assign(assignment.values[0], exported=bool(words))
    for name, access in plumbing.files:
        call.touch(access, name)
    for word in words:
        call.touch(PathAccess.LIST, *word.listed)
        if _SECRET_VARIABLE.search(word.shown) and UNKNOWN in "".join(word.values):
            call.runs("uses a secret from the environment")


def _restored(scopes: list[Scope], names: list[str], before: Scope) -> list[Scope]:
    """Assignments in front of a program last only as long as it does."""
    old = {name: before.value(name) for name in names}
    return distinct(replace(scope.assign(old), exported=before.exported) if old else scope for scope in scopes)


def _expand(words: list[Word], expander: Expander) -> list[Expanded]:
    declares = bool(words) and words[0].source in _DECLARING
    return [
        _assignment(word, expander) if declares and ASSIGNMENT.match(word.source) else expander.word(word)
        for word in words
    ]


def _assign(word: Word, expander: Expander, *, exported: bool) -> Expanded:
    assignment = _assignment(word, expander)
    name, _, value = assignment.values[0].partition("=")
    expander.scope = expander.scope.export({name: value}) if exported else expander.scope.assign({name: value})
    return assignment


def _assignment(word: Word, expander: Expander) -> Expanded:
    """Gives one value, `NAME=TEXT`."""
    target, _, value = expander.text(word).partition("=")
    name = re.split(r"[\[+]", target)[0]
    if target != name:
        value = expander.scope.value(name) + value if target == f"{name}+" else UNKNOWN + target + value
    return Expanded([f"{name}={value}"], word.source if is_marked(value) else f"{name}={joined([value])}")


def _plumb(redirects: Iterable[Redirect], expander: Expander, stdin: Input | None) -> _Plumbing:
    plumbing = _Plumbing(stdin)
    for redirect in redirects:
        operator = redirect.operator
        if operator in ("<<", "<<<"):
            text = expander.text(redirect.target)
            plumbing.stdin = Input(text, f"the text {UNKNOWN if is_marked(text) else fingerprint(text)}")
            continue
        target = expander.word(redirect.target)
        plumbing.diverts_output |= ">" in operator and redirect.descriptor in ("", "1")
        if operator.endswith("&") and re.fullmatch(r"\d+-?|-", target.shown):
            continue
        access = PathAccess.WRITE if ">" in operator else PathAccess.READ
        plumbing.files += [(name, access) for name in target.values]
        if access is PathAccess.READ:
            is_fixed = not target.piped and not any(map(is_marked, target.values))
            plumbing.stdin = Input(target.piped or UNKNOWN, target.shown if is_fixed else UNKNOWN)
        elif not all(map(is_stream, target.values)):
            plumbing.shown.append(f"{redirect.descriptor}{operator} {target.shown}")
    return plumbing
