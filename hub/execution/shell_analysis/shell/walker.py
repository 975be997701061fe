"""Follows a command's control flow through every state that the shell may be in."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from hub.core.toolcalls import EffectKind
from hub.execution.shell_analysis.collector import EffectCollector
from hub.execution.shell_analysis.limits import MAX_LOOP_VALUES, MAX_NESTING, UnresolvableError, WorkKind
from hub.execution.shell_analysis.paths import PathAccess, resolve_path
from hub.execution.shell_analysis.placeholders import SOME_NAME, UNKNOWN, has_placeholder
from hub.execution.shell_analysis.programs.invocation import Invocation, StandardInput
from hub.execution.shell_analysis.shell import syntax
from hub.execution.shell_analysis.shell.expansion import Expander
from hub.execution.shell_analysis.shell.parsing import parse
from hub.execution.shell_analysis.shell.scope import Scope, ScopeResult, merge_scopes, unique_scopes
from hub.execution.shell_analysis.shell.simple import follow_redirected, follow_simple
from hub.execution.shell_analysis.shell.syntax import ShellCommand

_EXACT_ROUNDS = 3


class Walker:
    """The walker visits each branch, loop and function of a script, and has each simple command analyzed."""

    def __init__(self, collector: EffectCollector) -> None:
        self.collector = collector
        self._parsed: dict[str, ShellCommand] = {}
        self._functions: dict[str, syntax.Function] = {}
        self._uncalled_functions: dict[str, Scope] = {}
        self._call_stack: list[str] = []
        self._jump_scopes: list[Scope] = []
        self._depth = 0

    def follow(self, script: str, scope: Scope) -> None:
        """Analyzes a whole command, including the functions that it defines but does not call."""
        self.follow_script(script, scope, None)
        # An agent's shell may outlive the call, so a function can be called later.
        while self._uncalled_functions:
            name, defined_in = self._uncalled_functions.popitem()
            self._enter_function(name, replace(defined_in, arguments=(UNKNOWN,)), None)

    def follow_script(self, text: str, scope: Scope, stdin: StandardInput | None) -> ScopeResult:
        if text not in self._parsed:
            self._parsed[text] = parse(text, self.collector.budget)
        return self._follow_in_scopes(self._parsed[text], [scope], stdin)

    def jump(self, scope: Scope) -> None:
        """Remembers the state at a `break`, `continue` or `return`."""
        self._jump_scopes = unique_scopes([*self._jump_scopes, scope])

    @contextmanager
    def nested(self) -> Iterator[None]:
        self.collector.budget.spend(WorkKind.COMMANDS)
        if self._depth >= MAX_NESTING:
            raise UnresolvableError(f"nests more than {MAX_NESTING} levels deep")
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def call_function(self, name: str, call: Invocation) -> list[Scope]:
        """Returns the states that the shell function of this name may leave, or none if it is not defined."""
        if name not in self._functions:
            return []
        if name not in self._call_stack:
            exit_scopes = self._enter_function(name, replace(call.scope, arguments=tuple(call.args)), call.stdin)
            return [replace(scope, arguments=call.scope.arguments) for scope in exit_scopes]
        if call.stdin and call.stdin.source == name:
            call.record(EffectKind.FORBIDDEN, "is a fork bomb")
        call.record_unresolved("calls itself")
        return []

    def expander(self, scope: Scope, stdin: StandardInput | None) -> Expander:
        def substitute(script: str, inner: Scope) -> str:
            return self.follow_script(script, inner, stdin).output

        return Expander(scope, self.collector, substitute)

    def _enter_function(self, name: str, scope: Scope, stdin: StandardInput | None) -> list[Scope]:
        self._uncalled_functions.pop(name, None)
        self._call_stack.append(name)
        try:
            return self._follow_body(self._functions[name].body, [scope], stdin)
        finally:
            self._call_stack.pop()

    def _follow_in_scopes(self, command: ShellCommand, scopes: list[Scope], stdin: StandardInput | None) -> ScopeResult:
        outcomes = []
        for scope in scopes:
            with self.nested():
                outcomes.append(self._follow_in_scope(command, scope, stdin))
        outputs = {outcome.output for outcome in outcomes} or {""}
        return ScopeResult(
            unique_scopes(scope for outcome in outcomes for scope in outcome.succeeded),
            unique_scopes(scope for outcome in outcomes for scope in outcome.failed),
            outputs.pop() if len(outputs) == 1 else UNKNOWN,
        )

    def _follow_in_scope(self, command: ShellCommand, scope: Scope, stdin: StandardInput | None) -> ScopeResult:
        match command:
            case syntax.SimpleCommand():
                return follow_simple(command, self.expander(scope, stdin), stdin, self)
            case syntax.Redirected():
                body_input = follow_redirected(command.redirects, self.expander(scope, stdin), stdin, self)
                return replace(self._follow_in_scopes(command.body, [scope], body_input), output=UNKNOWN)
            case syntax.Sequence():
                return self._sequence(command, scope, stdin)
            case syntax.Chain():
                return self._chain(command, scope, stdin)
            case syntax.Pipeline():
                return self._pipeline(command, scope, stdin)
            case syntax.Subshell():
                return ScopeResult.any_status([scope], self._follow_in_scopes(command.body, [scope], stdin).output)
            case syntax.Negation():
                outcome = self._follow_in_scopes(command.body, [scope], stdin)
                return ScopeResult(outcome.failed, outcome.succeeded, outcome.output)
            case syntax.If():
                test = self._follow_in_scopes(command.condition, [scope], stdin)
                then = self._follow_in_scopes(command.then, test.succeeded, stdin)
                return ScopeResult.any_status(
                    then.scopes + self._follow_in_scopes(command.otherwise, test.failed, stdin).scopes
                )
            case syntax.CaseStatement():
                return self._case(command, scope, stdin)
            case syntax.For():
                return self._for(command, scope, stdin)
            case syntax.While():
                return self._while(command, scope, stdin)
            case syntax.Function():
                self._functions[command.name] = command
                self._uncalled_functions[command.name] = scope
                self.collector.add(EffectKind.COMMAND, f"defines the function {command.name}", command.source)
            case syntax.Unparsed():
                self.collector.add(EffectKind.UNRESOLVED, command.reason, command.source)
        return ScopeResult.any_status([scope])

    def _sequence(self, sequence: syntax.Sequence, scope: Scope, stdin: StandardInput | None) -> ScopeResult:
        outcome = ScopeResult([scope], [], "")
        for step in sequence.steps:
            # What follows an `exit` is analyzed anyway, in case the `exit` did not end the shell.
            latest = self._follow_in_scopes(step, outcome.scopes or [scope], stdin)
            outcome = replace(latest, output=outcome.output + latest.output)
        return outcome

    def _chain(self, chain: syntax.Chain, scope: Scope, stdin: StandardInput | None) -> ScopeResult:
        outcome = self._follow_in_scopes(chain.first, [scope], stdin)
        for operator, command in chain.rest:
            is_and = operator == "&&"
            continuing = outcome.succeeded if is_and else outcome.failed
            skipping = outcome.failed if is_and else outcome.succeeded
            # A command that seems unreachable is analyzed too, but does not change the outcome.
            latest = self._follow_in_scopes(command, continuing or outcome.scopes, stdin)
            if not continuing:
                continue
            output = outcome.output + (UNKNOWN if skipping and latest.output else latest.output)
            if is_and:
                outcome = ScopeResult(latest.succeeded, unique_scopes(latest.failed + skipping), output)
            else:
                outcome = ScopeResult(unique_scopes(latest.succeeded + skipping), latest.failed, output)
        return outcome

    def _pipeline(self, pipeline: syntax.Pipeline, scope: Scope, stdin: StandardInput | None) -> ScopeResult:
        output = UNKNOWN
        sources = []
        for stage in pipeline.stages:
            with self.collector.logging_commands() as commands:
                output = self._follow_in_scopes(stage, [scope], stdin).output
            sources.append("; ".join(commands))
            stdin = StandardInput(output, " | ".join(sources))
        return ScopeResult.any_status([scope], output)

    def _case(self, case: syntax.CaseStatement, scope: Scope, stdin: StandardInput | None) -> ScopeResult:
        expander = self.expander(scope, stdin)
        for word in case.words:
            expander.text(word)
        scopes = [expander.scope]
        for branch in case.branches:
            scopes = unique_scopes(scopes + self._follow_in_scopes(branch, scopes, stdin).scopes)
        return ScopeResult.any_status(scopes)

    def _for(self, loop: syntax.For, scope: Scope, stdin: StandardInput | None) -> ScopeResult:
        expander = self.expander(scope, stdin)
        words = [expander.word(word) for word in loop.values]
        header = Invocation(self, scope, " ".join(["for", loop.variable, "in", *(word.shown for word in words)]), None)
        header.record_access(PathAccess.LIST, *(folder for word in words for folder in word.listed_folders))
        values = [value for word in words for value in word.values]
        if len(values) > MAX_LOOP_VALUES:
            values = list(dict.fromkeys(SOME_NAME if self._is_inside(value, scope) else value for value in values))
        scopes = [expander.scope]
        exit_scopes = [] if any(not has_placeholder(value) for value in values) else list(scopes)
        for value in values or [SOME_NAME]:
            self.collector.check_assignment(loop.variable, value, header.subject, exported=False)
            scopes = self._follow_body(
                loop.body, unique_scopes(each.assign({loop.variable: value}) for each in scopes), stdin
            )
            exit_scopes += scopes
        return ScopeResult.any_status(unique_scopes(each.assign({loop.variable: UNKNOWN}) for each in exit_scopes))

    def _is_inside(self, name: str, scope: Scope) -> bool:
        path = resolve_path(name, scope.directory)
        return path is not None and self.collector.location.contains(path) and not name.startswith("-")

    def _while(self, loop: syntax.While, scope: Scope, stdin: StandardInput | None) -> ScopeResult:
        """Repeats the loop until no new state appears. After a few rounds, values that keep changing become unknown."""
        condition = syntax.Negation(loop.condition) if loop.until else loop.condition
        seen = [scope]
        rounds = 0
        while True:
            test = self._follow_in_scopes(condition, seen, stdin)
            after = unique_scopes(seen + self._follow_body(loop.body, test.succeeded or seen, stdin))
            rounds += 1
            if rounds >= _EXACT_ROUNDS:
                after = [merge_scopes(after)]
            if after == seen:
                return ScopeResult.any_status(unique_scopes(seen + test.failed))
            seen = after

    def _follow_body(self, body: ShellCommand, scopes: list[Scope], stdin: StandardInput | None) -> list[Scope]:
        """Returns the states at the end of a body, and at each `break`, `continue` or `return` in it."""
        outer = self._jump_scopes
        self._jump_scopes = []
        ended = self._follow_in_scopes(body, scopes, stdin).scopes
        exit_scopes = unique_scopes(ended + self._jump_scopes)
        self._jump_scopes = outer
        return exit_scopes
