"""Converts the grammar's tree to the commands of `syntax.py`.

The grammar attaches a redirect to a whole chain, and may nest a chain inside a pipeline. So each list is flattened to
commands and operators, and grouped again as a shell would group it.
"""

import re
from collections.abc import Iterable
from itertools import pairwise

from tree_sitter import Node

from hub.execution.shell_analysis.limits import AnalysisBudget, UnresolvableError
from hub.execution.shell_analysis.shell import syntax
from hub.execution.shell_analysis.shell.rewriting import rewrite_and_parse
from hub.execution.shell_analysis.shell.syntax import ShellCommand, SimpleCommand
from hub.execution.shell_analysis.shell.words import Scanner

_Item = ShellCommand | str
_OPERATORS = {"&&": "&&", "||": "||", "|": "|", "|&": "|", "&": "&", ";": ";", "!": "!"}
_SIMPLE = {"command", "declaration_command", "unset_command", "variable_assignment", "variable_assignments"}
_LISTS = {"list", "pipeline", "negated_command"}
_GAP = re.compile(rb"(?:[ \t\n]|\\\n)*")
_UNPARSABLE = "cannot be parsed"


def parse(script: str, budget: AnalysisBudget) -> ShellCommand:
    """Parses a script. Bad syntax raises nothing: a shell runs the lines before a mistake, so those are returned."""
    try:
        return _TreeConverter(script, budget).convert()
    except UnresolvableError as error:
        reason = str(error)
    steps: list[ShellCommand] = []
    pending = ""
    for line in re.findall(r"[^\n]*\n|[^\n]+", script):
        pending += line
        try:
            if not line.endswith("\\\n"):
                steps.append(_TreeConverter(pending, budget).convert())
                pending = ""
        except UnresolvableError:
            continue
    return syntax.Sequence((*steps, syntax.Unparsed(reason, pending.strip())) if pending else tuple(steps))


class _TreeConverter:
    """This converts the tree of one script, and raises `UnresolvableError` for anything that it is unsure of."""

    def __init__(self, script: str, budget: AnalysisBudget) -> None:
        self._source, self._root = rewrite_and_parse(script.encode(), budget)
        self._budget = budget

    def convert(self) -> ShellCommand:
        if self._root.has_error:
            raise UnresolvableError(_UNPARSABLE)
        self._check_gaps(self._root, 0, len(self._source))
        return self._block(self._root.children)

    def _block(self, nodes: Iterable[Node]) -> ShellCommand:
        items: list[_Item] = []
        for node in nodes:
            if node.is_named and node.type != "comment":
                items += [";", *self._flatten(node)]
            elif node.type == "&":
                items.append("&")
        return _group(items)

    def _flatten(self, node: Node, tail: str = "") -> list[_Item]:
        """Turns a node into a flat list of commands and operators.

        `tail` is the text of the redirects that follow the node, and of the words among them.
        """
        if node.type in _OPERATORS:
            return [_OPERATORS[node.type]]
        if node.type == "comment":
            return []
        is_old_test = node.type == "test_command" and node.children[0].type == "["
        if node.type in _SIMPLE or node.type.endswith("_redirect") or is_old_test:
            first_line, *lines = self._scan(self._text(node) + tail).commands()
            items: list[_Item] = [first_line]
            for line in lines:
                items += [";", line]
            return items
        if node.type == "redirected_statement":
            body = node.children[0]
            return self._flatten(body, self._between(body.end_byte, node.end_byte) + tail)
        if node.type in _LISTS:
            self._check_gaps(node, node.start_byte, node.end_byte)
            *first, last = node.children
            return [item for child in first for item in self._flatten(child)] + self._flatten(last, tail)
        compound = self._compound(node)
        after, *lines = self._scan(tail).commands()
        if after.words or lines:
            raise UnresolvableError(_UNPARSABLE)
        return [syntax.Redirected(compound, tuple(after.redirects)) if after.redirects else compound]

    def _compound(self, node: Node) -> ShellCommand:
        children = node.children
        text = self._text(node)
        if text.startswith("(("):
            return self._arithmetic(text)
        if node.type == "test_command":
            return SimpleCommand(self._scan(text).words())
        if node.type == "c_style_for_statement":
            closing = next(child for child in children if child.type == "))")
            header = self._arithmetic(self._between(children[1].start_byte, closing.end_byte))
            return syntax.While(header, self._compound(children[-1]))
        if node.type == "for_statement":
            words = self._scan(self._between(children[1].end_byte, children[-1].start_byte)).words()
            values = words[1:] if words else self._scan('"$@"').words()
            return syntax.For(self._text(children[1]), tuple(values), self._compound(children[-1]))
        self._check_gaps(node, node.start_byte, node.end_byte)
        match node.type:
            case "compound_statement" | "do_group" | "else_clause":
                return self._block(children)
            case "subshell":
                return syntax.Subshell(self._block(children))
            case "while_statement":
                return syntax.While(self._block(children[:-1]), self._compound(children[-1]), text.startswith("until"))
            case "if_statement":
                return self._if(children)
            case "case_statement":
                return self._case(node)
            case "function_definition" if (body := node.child_by_field_name("body")) is not None:
                name = next(child for child in children if child.is_named)
                tail = self._between(body.end_byte, node.end_byte)
                return syntax.Function(self._text(name), _group(self._flatten(body, tail)), text)
        raise UnresolvableError(_UNPARSABLE)

    def _arithmetic(self, text: str) -> SimpleCommand:
        return SimpleCommand(self._scan(f": ${text}").words())

    def _if(self, nodes: list[Node]) -> ShellCommand:
        kinds = [node.type for node in nodes]
        then = kinds.index("then")
        end = next((i for i, kind in enumerate(kinds) if kind in ("elif_clause", "else_clause")), len(nodes))
        otherwise: ShellCommand = syntax.Sequence(())
        if end < len(nodes):
            clause = nodes[end]
            self._check_gaps(clause, clause.start_byte, clause.end_byte)
            is_last = clause.type == "else_clause"
            otherwise = self._compound(clause) if is_last else self._if(clause.children + nodes[end + 1 :])
        return syntax.If(self._block(nodes[:then]), self._block(nodes[then:end]), otherwise)

    def _case(self, node: Node) -> ShellCommand:
        items = [child for child in node.children if child.type == "case_item"]
        words = self._scan(self._between(node.start_byte, items[0].start_byte if items else node.end_byte)).words()
        branches = []
        for item in items:
            self._check_gaps(item, item.start_byte, item.end_byte)
            closing = [child.type for child in item.children].index(")")
            words += self._scan(self._between(item.start_byte, item.children[closing].start_byte)).words()
            branches.append(self._block(item.children[closing:]))
        return syntax.CaseStatement(tuple(words), tuple(branches))

    def _check_gaps(self, node: Node, start: int, end: int) -> None:
        """Raises unless only blanks lie between the node's children.

        The grammar skips some characters that a shell reads as part of a word, and may then see a comment that is not
        one.
        """
        edges = [(start, start), *((child.start_byte, child.end_byte) for child in node.children), (end, end)]
        if not all(_GAP.fullmatch(self._source[before:after]) for (_, before), (after, _) in pairwise(edges)):
            raise UnresolvableError(_UNPARSABLE)
        for comment in (child for child in node.children if child.type == "comment"):
            before = self._source[max(comment.start_byte - 2, 0) : comment.start_byte]
            if before[-1:] not in b" \t\n;&|(" or before[:-1] == b"\\":
                raise UnresolvableError(_UNPARSABLE)

    def _scan(self, text: str) -> Scanner:
        return Scanner(text, self._budget)

    def _text(self, node: Node) -> str:
        return self._between(node.start_byte, node.end_byte)

    def _between(self, start: int, end: int) -> str:
        return self._source[start:end].decode(errors="replace")


def _split(items: list[_Item], *operators: str) -> list[tuple[str, list[_Item]]]:
    """Splits the items at the given operators. Each run is returned with the operator before it."""
    record_command: list[tuple[str, list[_Item]]] = [("", [])]
    for item in items:
        if isinstance(item, str) and item in operators:
            record_command.append((item, []))
        else:
            record_command[-1][1].append(item)
    return record_command


def _group(items: list[_Item]) -> ShellCommand:
    """Groups a flat list by the shell's precedence: `;` and `&`, then `&&` and `||`, then pipes."""
    steps: list[ShellCommand] = []
    for operator, run in _split(items, ";", "&"):
        if operator == "&" and steps:
            steps[-1] = syntax.Subshell(steps[-1])
        if run:
            (_, first), *rest = [(before, _pipeline(part)) for before, part in _split(run, "&&", "||")]
            steps.append(syntax.Chain(first, tuple(rest)) if rest else first)
    return syntax.Sequence(tuple(steps))


def _pipeline(items: list[_Item]) -> ShellCommand:
    stages = tuple(item for item in items if not isinstance(item, str))
    command = stages[0] if len(stages) == 1 else syntax.Pipeline(stages)
    return syntax.Negation(command) if items.count("!") % 2 else command
