"""One simple command: its assignments, words and redirects."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import takewhile

from hub.core.toolcalls import EffectKind
from hub.effects.limits import UnresolvableError
from hub.effects.marks import UNKNOWN, is_marked, joined
from hub.effects.paths import Access, is_stream
from hub.effects.programs.dispatch import dispatch
from hub.effects.programs.invocation import Input, Invocation, Shell
from hub.effects.shell.expansion import ASSIGNMENT, Expanded, Expander
from hub.effects.shell.scope import Outcome, distinct
from hub.effects.shell.syntax import Redirect, Simple, Word

_DECLARING = {"export", "declare", "typeset", "local", "readonly"}
_SECRET_VARIABLE = re.compile(r"\$\{?\w*(TOKEN|SECRET|PASSW|CREDENTIAL|_KEY)")


@dataclass
class _Plumbing:
    stdin: Input | None
    files: list[tuple[str, Access]] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)
    diverts_output: bool = False


def follow_simple(command: Simple, expander: Expander, stdin: Input | None, shell: Shell) -> Outcome:
    try:
        return _follow(command, expander, stdin, shell)
    except UnresolvableError as error:
        shell.findings.add(EffectKind.UNRESOLVED, str(error), " ".join(word.source for word in command.words))
        return Outcome.either([expander.scope])


def follow_redirected(
    redirects: Iterable[Redirect], expander: Expander, stdin: Input | None, shell: Shell
) -> Input | None:
    """Judges the redirects of a loop or a group, and gives its input."""
    plumbing = _plumb(redirects, expander, stdin)
    call = Invocation(shell, expander.scope, " ".join(["{ … }", *plumbing.shown]), stdin)
    for name, access in plumbing.files:
        call.touch(access, name)
    return plumbing.stdin


def _follow(command: Simple, expander: Expander, stdin: Input | None, shell: Shell) -> Outcome:
    leading = list(takewhile(lambda word: ASSIGNMENT.match(word.source), command.words))
    rest = command.words[len(leading) :]
    declares = bool(rest) and rest[0].source in _DECLARING
    words = [
        _assignment(word, expander) if declares and ASSIGNMENT.match(word.source) else expander.word(word)
        for word in rest
    ]
    plumbing = _plumb(command.redirects, expander, stdin)
    before = expander.scope
    assignments = []
    for word in leading:
        assignments.append(_assignment(word, expander))
        name, _, value = assignments[-1].values[0].partition("=")
        expander.scope = expander.scope.assign({name: value})
    subject = " ".join(filter(None, [*(each.shown for each in assignments + words), *plumbing.shown]))
    values = [value for word in words for value in word.values]
    call = Invocation(shell, expander.scope, subject, plumbing.stdin)
    for assignment in assignments:
        call.assign(assignment.values[0], exported=bool(values))
    for name, access in plumbing.files:
        call.touch(access, name)
    if any(_SECRET_VARIABLE.search(word.shown) and UNKNOWN in "".join(word.values) for word in words):
        call.note(EffectKind.COMMAND, "uses a secret from the environment")
    if not values:
        call.note(EffectKind.READ, "runs no program")
        return Outcome.either([expander.scope], UNKNOWN if plumbing.files else "")
    left = shell.call_function(values[0], replace(call, args=values[1:]))
    outcome = dispatch(call, values)
    restored = {name: before.value(name) for name, _, _ in (each.values[0].partition("=") for each in assignments)}
    # IFS is told by its presence, so it must not be left behind as unknown.
    gone = restored.keys() - before.variables.keys()
    succeeded, failed = (
        distinct(
            replace(scope, variables={k: v for k, v in {**scope.variables, **restored}.items() if k not in gone})
            for scope in scopes + left
        )
        for scopes in (outcome.succeeded, outcome.failed)
    )
    return Outcome(succeeded, failed, UNKNOWN if left or plumbing.diverts_output else outcome.output)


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
            digest = "…" if is_marked(text) else hashlib.sha256(text.encode()).hexdigest()[:16]
            plumbing.stdin = Input(text, f"the text {digest}")
            continue
        target = expander.word(redirect.target)
        plumbing.diverts_output |= ">" in operator and redirect.descriptor in ("", "1")
        if operator.endswith("&") and re.fullmatch(r"\d+-?|-", target.shown):
            continue
        access = Access.WRITE if ">" in operator else Access.READ
        plumbing.files += [(name, access) for name in target.values]
        if access is Access.READ:
            plumbing.stdin = Input(target.piped or UNKNOWN, redirect.target.source if target.piped else target.shown)
        elif not all(map(is_stream, target.values)):
            plumbing.shown.append(f"{redirect.descriptor}{operator} {target.shown}")
    return plumbing
