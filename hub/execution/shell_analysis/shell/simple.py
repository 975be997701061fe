"""Analyzes one simple command: its assignments, words and redirects."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import takewhile

from hub.core.toolcalls import EffectKind
from hub.execution.shell_analysis.limits import UnresolvableError
from hub.execution.shell_analysis.paths import PathAccess, is_stream
from hub.execution.shell_analysis.placeholders import UNKNOWN, fingerprint, has_placeholder, join_for_display
from hub.execution.shell_analysis.programs.dispatch import dispatch
from hub.execution.shell_analysis.programs.invocation import Invocation, ShellWalker, StandardInput
from hub.execution.shell_analysis.shell.expansion import ASSIGNMENT, ExpandedWord, Expander
from hub.execution.shell_analysis.shell.scope import Scope, ScopeResult, unique_scopes
from hub.execution.shell_analysis.shell.syntax import Redirect, SimpleCommand, Word

_DECLARING_BUILTINS = {"export", "declare", "typeset", "local", "readonly"}
_SECRET_VARIABLE = re.compile(r"\$\{?\w*(TOKEN|SECRET|PASSW|CREDENTIAL|_KEY)")


@dataclass
class _Redirections:
    """This sums up a command's redirects: its input, the files that they open, and their text in a subject."""

    stdin: StandardInput | None
    files: list[tuple[str, PathAccess]] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)
    redirects_output: bool = False


def follow_simple(
    command: SimpleCommand, expander: Expander, stdin: StandardInput | None, shell: ShellWalker
) -> ScopeResult:
    try:
        return _follow(command, expander, stdin, shell)
    except UnresolvableError as error:
        shell.collector.add(EffectKind.UNRESOLVED, str(error), " ".join(word.source for word in command.words))
        return ScopeResult.any_status([expander.scope])


def follow_redirected(
    redirects: Iterable[Redirect], expander: Expander, stdin: StandardInput | None, shell: ShellWalker
) -> StandardInput | None:
    """Records the effects of the redirects on a loop or a group, and returns its input."""
    redirections = _expand_redirects(redirects, expander, stdin)
    call = Invocation(shell, expander.scope, " ".join(["{ … }", *redirections.shown]), stdin)
    for name, access in redirections.files:
        call.record_access(access, name)
    return redirections.stdin


def _follow(command: SimpleCommand, expander: Expander, stdin: StandardInput | None, shell: ShellWalker) -> ScopeResult:
    leading = list(takewhile(lambda word: ASSIGNMENT.match(word.source), command.words))
    words = _expand(command.words[len(leading) :], expander)
    values = [value for word in words for value in word.values]
    redirections = _expand_redirects(command.redirects, expander, stdin)
    before = expander.scope
    assignments = [_assign(word, expander, exported=bool(values)) for word in leading]
    subject = " ".join(filter(None, [*(each.shown for each in assignments + words), *redirections.shown]))
    call = Invocation(shell, expander.scope, subject, redirections.stdin)
    own_input = f" < {redirections.stdin.source}" if redirections.stdin and redirections.stdin is not stdin else ""
    shell.collector.log_command(subject + own_input + (f" {UNKNOWN}" if any(map(has_placeholder, values)) else ""))
    _record_shell_effects(call, assignments, words, redirections)
    if not values:
        call.record(EffectKind.READ, "runs no program")
        return ScopeResult.any_status([expander.scope], UNKNOWN if redirections.files else "")
    after_function = shell.call_function(values[0], replace(call, args=values[1:]))
    outcome = dispatch(call, values)
    # If a redirect cannot open its file, the command fails without having started.
    unstarted = [before] if any(not is_stream(name) for name, _ in redirections.files) else []
    names = [each.values[0].partition("=")[0] for each in assignments]
    return ScopeResult(
        _undo_assignments(outcome.succeeded + after_function, names, before),
        _undo_assignments(outcome.failed + after_function + unstarted, names, before),
        UNKNOWN if after_function or redirections.redirects_output else outcome.output,
    )


def _record_shell_effects(
    call: Invocation, assignments: list[ExpandedWord], words: list[ExpandedWord], redirections: _Redirections
) -> None:
    """Records the effects that the shell itself has before the program starts."""
    for assignment in assignments:
        call.assign(assignment.values[0], exported=bool(words))
    for name, access in redirections.files:
        call.record_access(access, name)
    for word in words:
        call.record_access(PathAccess.LIST, *word.listed_folders)
        if _SECRET_VARIABLE.search(word.shown) and UNKNOWN in "".join(word.values):
            call.record_command("uses a secret from the environment")


def _undo_assignments(scopes: list[Scope], names: list[str], before: Scope) -> list[Scope]:
    """Undoes the assignments in front of a program, which last only while it runs."""
    old = {name: before.value(name) for name in names}
    return unique_scopes(replace(scope.assign(old), exported=before.exported) if old else scope for scope in scopes)


def _expand(words: list[Word], expander: Expander) -> list[ExpandedWord]:
    declares = bool(words) and words[0].source in _DECLARING_BUILTINS
    return [
        _expand_assignment(word, expander) if declares and ASSIGNMENT.match(word.source) else expander.word(word)
        for word in words
    ]


def _assign(word: Word, expander: Expander, *, exported: bool) -> ExpandedWord:
    """Expands one `NAME=value`, and sets it in the expander's scope, so that the words after it see it."""
    assignment = _expand_assignment(word, expander)
    name, _, value = assignment.values[0].partition("=")
    expander.scope = expander.scope.export({name: value}) if exported else expander.scope.assign({name: value})
    return assignment


def _expand_assignment(word: Word, expander: Expander) -> ExpandedWord:
    """Expands an assignment to a single value, `NAME=TEXT`."""
    target, _, value = expander.text(word).partition("=")
    name = re.split(r"[\[+]", target)[0]
    if target != name:
        value = expander.scope.value(name) + value if target == f"{name}+" else UNKNOWN + target + value
    return ExpandedWord(
        [f"{name}={value}"], word.source if has_placeholder(value) else f"{name}={join_for_display([value])}"
    )


def _expand_redirects(redirects: Iterable[Redirect], expander: Expander, stdin: StandardInput | None) -> _Redirections:
    redirections = _Redirections(stdin)
    for redirect in redirects:
        operator = redirect.operator
        if operator in ("<<", "<<<"):
            text = expander.text(redirect.target)
            redirections.stdin = StandardInput(
                text, f"the text {UNKNOWN if has_placeholder(text) else fingerprint(text)}"
            )
            continue
        target = expander.word(redirect.target)
        redirections.redirects_output |= ">" in operator and redirect.descriptor in ("", "1")
        if operator.endswith("&") and re.fullmatch(r"\d+-?|-", target.shown):
            continue
        access = PathAccess.WRITE if ">" in operator else PathAccess.READ
        redirections.files += [(name, access) for name in target.values]
        if access is PathAccess.READ:
            is_fixed = not target.pipe_text and not any(map(has_placeholder, target.values))
            redirections.stdin = StandardInput(target.pipe_text or UNKNOWN, target.shown if is_fixed else UNKNOWN)
        elif not all(map(is_stream, target.values)):
            redirections.shown.append(f"{redirect.descriptor}{operator} {target.shown}")
    return redirections
