"""What the shell would make of a word."""

import glob
import os
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase

from hub.execution.shell_analysis.findings import EffectCollector
from hub.execution.shell_analysis.globs import MAGIC, match_glob
from hub.execution.shell_analysis.limits import MAX_PATH, AnalysisBudget, UnresolvableError
from hub.execution.shell_analysis.marks import SOME, TOKEN, UNKNOWN, is_marked, readable
from hub.execution.shell_analysis.shell.braces import expand_braces
from hub.execution.shell_analysis.shell.scope import BLANKS, Scope
from hub.execution.shell_analysis.shell.syntax import Arithmetic, Part, Substitution, Text, Variable, Word

ASSIGNMENT = re.compile(r"([A-Za-z_][A-Za-z0-9_]*)(\[[^=]*\])?(\+?)=")
_TILDE = re.compile(r"(\w+=|)~([^/]*)(.*)", re.DOTALL)
_PIPE = "/dev/fd/63"
_NUMERIC = {"?", "$", "!", "#", "RANDOM", "LINENO", "SECONDS", "PPID", "UID", "EUID"}


@dataclass(frozen=True)
class Expanded:
    values: list[str]
    shown: str
    """The word for a subject: variables filled in where known, and a pattern left as a pattern."""
    piped: str = ""
    """What can be read from it, if it is `<(…)`."""
    listed: tuple[str, ...] = ()
    """The folders in which a pattern found names."""


@dataclass
class Expander:
    scope: Scope
    """Changes as `${a:=b}` and arithmetic assign."""
    findings: EffectCollector
    substitute: Callable[[str, Scope], str]

    def word(self, word: Word) -> Expanded:
        match word.parts:
            case [Substitution(script, is_file=True)]:
                return Expanded([_PIPE], word.source, self.substitute(script, self.scope) or UNKNOWN)
        fields = [field for parts in expand_braces(word.parts, self.findings.budget) for field in self._fields(parts)]
        values = [value for field in fields for value in self._matches(field)]
        self.findings.budget.spend(AnalysisBudget.WORDS, len(values))
        if any(is_marked(piece.value) for field in fields for piece in field):
            return Expanded(values, readable(word.source))
        folders = {os.path.split(value)[0] for value in values} if any(map(_is_pattern, fields)) else set()
        found_in = tuple(sorted(folder for folder in folders if folder and not MAGIC.search(folder)))
        return Expanded(values, " ".join(map(_show, fields)), listed=found_in)

    def text(self, word: Word) -> str:
        """With no splitting and no patterns, as in an assignment."""
        return "".join(self._value(part) for part in self._with_home(list(word.parts)))

    def _fields(self, parts: list[Part]) -> list[list[Text]]:
        fields: list[list[Text]] = [[]]
        for part in self._with_home(parts):
            if isinstance(part, Text):
                fields[-1].append(part)
                continue
            quoted = isinstance(part, Arithmetic) or part.quoted
            if part == Variable("@", quoted=True):
                pieces = list(self.scope.arguments)
            elif quoted:
                pieces = [self._value(part)]
            else:
                value = self._value(part)
                pieces = re.split(f"[{BLANKS}]+", value) if self.scope.value("IFS") == BLANKS else [UNKNOWN]
            for position, piece in enumerate(pieces):
                if position:
                    fields.append([])
                if piece or quoted:
                    fields[-1].append(Text(piece, quoted))
        return [field for field in fields if field]

    def _matches(self, field: list[Text]) -> list[str]:
        text = "".join(piece.value for piece in field)
        if not _is_pattern(field) or is_marked(text):
            return [text]
        directory = self.findings.place.root if text.startswith("/") else self.scope.directory
        if directory is None:
            return [UNKNOWN]
        pattern = "".join(glob.escape(piece.value) if piece.quoted else piece.value for piece in field)
        return match_glob(pattern, directory, self.findings.place, self.findings.budget) or [text]

    def _with_home(self, parts: list[Part]) -> list[Part]:
        """Expands `~` at the start of a word, or after the `=` of one that looks like an assignment."""
        match parts:
            case [Text(first, False), Text(second, False), *rest] if "/" not in first and "~" in first + second:
                return self._with_home([Text(first + second, quoted=False), *rest])
            case [Text(text, False), *rest] if (tilde := _TILDE.fullmatch(text)) and (tilde[3] or not rest):
                before, user, after = tilde.groups()
                return [Text(before + self._home_of(user), quoted=True), Text(after, quoted=False), *rest]
        return parts

    def _home_of(self, user: str) -> str:
        if name := {"": "HOME", "+": "PWD", "-": "OLDPWD"}.get(user):
            return self.scope.value(name)
        if user == self.findings.place.user_home.name:
            return str(self.findings.place.user_home)
        home = os.path.expanduser(f"~{user}")  # noqa: PTH111
        return home if home.startswith("/") else f"/home/{user}"

    def _value(self, part: Part) -> str:
        match part:
            case Text():
                return part.value
            case Substitution():
                output = self.substitute(part.script, self.scope)
                value = _PIPE if part.is_file else output.rstrip("\n")
            case Arithmetic():
                value = self._calculate(self.text(part.expression))
            case Variable():
                value = self._variable(part)
        self.findings.budget.spend(AnalysisBudget.TEXT, len(value))
        return value

    def _calculate(self, expression: str) -> str:
        self.findings.calculated(expression, self.scope, f"(({expression}))")
        if re.search(r"\+\+|--|(?<![=!<>])=(?!=)", expression):
            self.scope = self.scope.assign(dict.fromkeys(re.findall(r"[A-Za-z_]\w*", expression), TOKEN))
        return TOKEN

    def _variable(self, variable: Variable) -> str:
        name = variable.name
        operator = variable.operator
        operand = self.text(variable.operand) if variable.operand else None
        if (name.startswith("!") and name != "!") or (not operator and operand == "@P"):
            raise UnresolvableError("expands a variable as a name or as code")
        if name in _NUMERIC or name.startswith("#"):
            return TOKEN
        value = " ".join(self.scope.arguments) if name in ("@", "*") else self.scope.value(name)
        if operand is None:
            return value
        if not operator and re.match(r"[\[:]", operand):
            self._calculate(operand)
        if operator.endswith("=") and value in ("", UNKNOWN):
            self.scope = self.scope.assign({name: UNKNOWN})
        if operator.endswith(("-", "=", "?")):
            return value or (operand if operator in (":-", ":=") else UNKNOWN)
        if operator.startswith("%") and value.endswith(SOME) and re.fullmatch(r"\.[\w*]+", operand):
            return value
        is_plain = variable.operand and re.fullmatch(r"[\w./*?-]{1,64}", variable.operand.source)
        if operator.startswith(("#", "%")) and is_plain and not is_marked(value) and len(value) < MAX_PATH:
            self.findings.budget.spend(AnalysisBudget.TEXT, 10 * len(value))
            return _trim(value, operator, operand)
        return UNKNOWN


def _trim(value: str, operator: str, pattern: str) -> str:
    lengths = range(len(value) + 1)
    for length in reversed(lengths) if len(operator) == 2 else lengths:
        cut = length if operator[0] == "#" else len(value) - length
        removed, kept = (value[:cut], value[cut:]) if operator[0] == "#" else (value[cut:], value[:cut])
        if fnmatchcase(removed, pattern):
            return kept
    return value


def _is_pattern(field: list[Text]) -> bool:
    return MAGIC.search("".join("_" if piece.quoted else piece.value for piece in field)) is not None


def _show(field: list[Text]) -> str:
    if _is_pattern(field):
        return "".join(shlex.quote(piece.value) if piece.quoted else piece.value for piece in field if piece.value)
    return shlex.quote("".join(piece.value for piece in field))
