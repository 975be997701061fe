"""Following a command's control flow through every state that the shell may be in."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from hub.core.toolcalls import EffectKind
from hub.execution.shell_analysis.findings import EffectCollector
from hub.execution.shell_analysis.limits import MAX_LOOP_VALUES, MAX_NESTING, AnalysisBudget, UnresolvableError
from hub.execution.shell_analysis.marks import SOME, UNKNOWN, is_marked
from hub.execution.shell_analysis.paths import PathAccess, locate
from hub.execution.shell_analysis.programs.invocation import Input, Invocation
from hub.execution.shell_analysis.shell import syntax
from hub.execution.shell_analysis.shell.expansion import Expander
from hub.execution.shell_analysis.shell.parsing import parse
from hub.execution.shell_analysis.shell.scope import Scope, ScopeResult, distinct, merged
from hub.execution.shell_analysis.shell.simple import follow_redirected, follow_simple
from hub.execution.shell_analysis.shell.syntax import Command

_EXACT_ROUNDS = 3


class Walker:
    def __init__(self, findings: EffectCollector) -> None:
        self.findings = findings
        self._parsed: dict[str, Command] = {}
        self._functions: dict[str, syntax.Function] = {}
        self._uncalled: dict[str, Scope] = {}
        self._calling: list[str] = []
        self._jumped: list[Scope] = []
        self._depth = 0

    def follow(self, script: str, scope: Scope) -> None:
        self.script(script, scope, None)
        # An agent's shell may outlive the call, so a function can be called later.
        while self._uncalled:
            name, defined_in = self._uncalled.popitem()
            self._enter_function(name, replace(defined_in, arguments=(UNKNOWN,)), None)

    def script(self, text: str, scope: Scope, stdin: Input | None) -> ScopeResult:
        if text not in self._parsed:
            self._parsed[text] = parse(text, self.findings.budget)
        return self._run(self._parsed[text], [scope], stdin)

    def jump(self, scope: Scope) -> None:
        self._jumped = distinct([*self._jumped, scope])

    @contextmanager
    def nested(self) -> Iterator[None]:
        self.findings.budget.spend(AnalysisBudget.COMMANDS)
        if self._depth >= MAX_NESTING:
            raise UnresolvableError(f"nests more than {MAX_NESTING} levels deep")
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def call_function(self, name: str, call: Invocation) -> list[Scope]:
        """The states that the function of this name may leave, if there is one."""
        if name not in self._functions:
            return []
        if name not in self._calling:
            left = self._enter_function(name, replace(call.scope, arguments=tuple(call.args)), call.stdin)
            return [replace(scope, arguments=call.scope.arguments) for scope in left]
        if call.stdin and call.stdin.source == name:
            call.note(EffectKind.FORBIDDEN, "is a fork bomb")
        call.unresolved("calls itself")
        return []

    def expander(self, scope: Scope, stdin: Input | None) -> Expander:
        def substitute(script: str, inner: Scope) -> str:
            return self.script(script, inner, stdin).output

        return Expander(scope, self.findings, substitute)

    def _enter_function(self, name: str, scope: Scope, stdin: Input | None) -> list[Scope]:
        self._uncalled.pop(name, None)
        self._calling.append(name)
        try:
            return self._round(self._functions[name].body, [scope], stdin)
        finally:
            self._calling.pop()

    def _run(self, command: Command, scopes: list[Scope], stdin: Input | None) -> ScopeResult:
        outcomes = []
        for scope in scopes:
            with self.nested():
                outcomes.append(self._run_in(command, scope, stdin))
        outputs = {outcome.output for outcome in outcomes} or {""}
        return ScopeResult(
            distinct(scope for outcome in outcomes for scope in outcome.succeeded),
            distinct(scope for outcome in outcomes for scope in outcome.failed),
            outputs.pop() if len(outputs) == 1 else UNKNOWN,
        )

    def _run_in(self, command: Command, scope: Scope, stdin: Input | None) -> ScopeResult:
        match command:
            case syntax.Simple():
                return follow_simple(command, self.expander(scope, stdin), stdin, self)
            case syntax.Redirected():
                fed = follow_redirected(command.redirects, self.expander(scope, stdin), stdin, self)
                return replace(self._run(command.body, [scope], fed), output=UNKNOWN)
            case syntax.Sequence():
                return self._sequence(command, scope, stdin)
            case syntax.Chain():
                return self._chain(command, scope, stdin)
            case syntax.Pipeline():
                return self._pipeline(command, scope, stdin)
            case syntax.Subshell():
                return ScopeResult.either([scope], self._run(command.body, [scope], stdin).output)
            case syntax.Negation():
                outcome = self._run(command.body, [scope], stdin)
                return ScopeResult(outcome.failed, outcome.succeeded, outcome.output)
            case syntax.If():
                test = self._run(command.condition, [scope], stdin)
                then = self._run(command.then, test.succeeded, stdin)
                return ScopeResult.either(then.scopes + self._run(command.otherwise, test.failed, stdin).scopes)
            case syntax.CaseStatement():
                return self._case(command, scope, stdin)
            case syntax.For():
                return self._for(command, scope, stdin)
            case syntax.While():
                return self._while(command, scope, stdin)
            case syntax.Function():
                self._functions[command.name] = command
                self._uncalled[command.name] = scope
                self.findings.add(EffectKind.COMMAND, f"defines the function {command.name}", command.source)
            case syntax.Unparsed():
                self.findings.add(EffectKind.UNRESOLVED, command.reason, command.source)
        return ScopeResult.either([scope])

    def _sequence(self, sequence: syntax.Sequence, scope: Scope, stdin: Input | None) -> ScopeResult:
        outcome = ScopeResult([scope], [], "")
        for step in sequence.steps:
            # What follows an `exit` is judged all the same, in case that did not end the shell.
            latest = self._run(step, outcome.scopes or [scope], stdin)
            outcome = replace(latest, output=outcome.output + latest.output)
        return outcome

    def _chain(self, chain: syntax.Chain, scope: Scope, stdin: Input | None) -> ScopeResult:
        outcome = self._run(chain.first, [scope], stdin)
        for operator, command in chain.rest:
            both = operator == "&&"
            going, stopped = (outcome.succeeded, outcome.failed) if both else (outcome.failed, outcome.succeeded)
            latest = self._run(command, going or outcome.scopes, stdin)
            if not going:
                continue
            output = outcome.output + (UNKNOWN if stopped and latest.output else latest.output)
            if both:
                outcome = ScopeResult(latest.succeeded, distinct(latest.failed + stopped), output)
            else:
                outcome = ScopeResult(distinct(latest.succeeded + stopped), latest.failed, output)
        return outcome

    def _pipeline(self, pipeline: syntax.Pipeline, scope: Scope, stdin: Input | None) -> ScopeResult:
        output = UNKNOWN
        sources = []
        for stage in pipeline.stages:
            with self.findings.watching() as commands:
                output = self._run(stage, [scope], stdin).output
            sources.append("; ".join(commands))
            stdin = Input(output, " | ".join(sources))
        return ScopeResult.either([scope], output)

    def _case(self, case: syntax.CaseStatement, scope: Scope, stdin: Input | None) -> ScopeResult:
        expander = self.expander(scope, stdin)
        for word in case.words:
            expander.text(word)
        scopes = [expander.scope]
        for branch in case.branches:
            scopes = distinct(scopes + self._run(branch, scopes, stdin).scopes)
        return ScopeResult.either(scopes)

    def _for(self, loop: syntax.For, scope: Scope, stdin: Input | None) -> ScopeResult:
        expander = self.expander(scope, stdin)
        words = [expander.word(word) for word in loop.values]
        header = Invocation(self, scope, " ".join(["for", loop.variable, "in", *(word.shown for word in words)]), None)
        header.touch(PathAccess.LIST, *(folder for word in words for folder in word.listed))
        values = [value for word in words for value in word.values]
        if len(values) > MAX_LOOP_VALUES:
            values = list(dict.fromkeys(SOME if self._is_inside(value, scope) else value for value in values))
        scopes = [expander.scope]
        left = [] if any(not is_marked(value) for value in values) else list(scopes)
        for value in values or [SOME]:
            self.findings.assigned(loop.variable, value, header.subject, exported=False)
            scopes = self._round(loop.body, distinct(each.assign({loop.variable: value}) for each in scopes), stdin)
            left += scopes
        return ScopeResult.either(distinct(each.assign({loop.variable: UNKNOWN}) for each in left))

    def _is_inside(self, name: str, scope: Scope) -> bool:
        path = locate(name, scope.directory)
        return path is not None and self.findings.place.holds(path) and not name.startswith("-")

    def _while(self, loop: syntax.While, scope: Scope, stdin: Input | None) -> ScopeResult:
        """Goes round until nothing new is seen, forgetting what keeps on changing."""
        condition = syntax.Negation(loop.condition) if loop.until else loop.condition
        seen = [scope]
        rounds = 0
        while True:
            test = self._run(condition, seen, stdin)
            after = distinct(seen + self._round(loop.body, test.succeeded or seen, stdin))
            rounds += 1
            after = after if rounds < _EXACT_ROUNDS else [merged(after)]
            if after == seen:
                return ScopeResult.either(distinct(seen + test.failed))
            seen = after

    def _round(self, body: Command, scopes: list[Scope], stdin: Input | None) -> list[Scope]:
        """The states at the end of a body, and at each `break`, `continue` or `return` in it."""
        outer = self._jumped
        self._jumped = []
        ended = self._run(body, scopes, stdin).scopes
        left = distinct(ended + self._jumped)
        self._jumped = outer
        return left
