"""Expands a word as the shell would: braces, `~`, variables, substitutions and patterns."""

import glob
import os
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase

from hub.execution.shell_analysis.collector import EffectCollector
from hub.execution.shell_analysis.globs import GLOB_SYNTAX, match_glob
from hub.execution.shell_analysis.limits import MAX_PATH, UnresolvableError, WorkKind
from hub.execution.shell_analysis.placeholders import SAFE_VALUE, SOME_NAME, UNKNOWN, for_display, has_placeholder
from hub.execution.shell_analysis.shell.braces import expand_braces
from hub.execution.shell_analysis.shell.scope import BLANKS, Scope
from hub.execution.shell_analysis.shell.syntax import Arithmetic, Part, Substitution, Text, Variable, Word

ASSIGNMENT = re.compile(r"([A-Za-z_][A-Za-z0-9_]*)(\[[^=]*\])?(\+?)=")
_TILDE = re.compile(r"(\w+=|)~([^/]*)(.*)", re.DOTALL)
_PIPE = "/dev/fd/63"
_NUMERIC_VARIABLES = {"?", "$", "!", "#", "RANDOM", "LINENO", "SECONDS", "PPID", "UID", "EUID"}


@dataclass(frozen=True)
class ExpandedWord:
    """This is the result of expanding one word, which may give any number of values."""

    values: list[str]
    shown: str
    """This is the word as an effect's subject shows it.

    Known variables are filled in, and a pattern stays a pattern.
    """
    pipe_text: str = ""
    """If the word is `<(…)`, this is the text that can be read from it."""
    listed_folders: tuple[str, ...] = ()
    """These are the folders in which a pattern matched names."""


@dataclass
class Expander:
    """This expands words in one state of the shell. `substitute` analyzes a `$(…)` and returns its output."""

    scope: Scope
    """The scope is replaced when `${a:=b}` or arithmetic assigns a variable."""
    collector: EffectCollector
    substitute: Callable[[str, Scope], str]

    def word(self, word: Word) -> ExpandedWord:
        match word.parts:
            case [Substitution(script, is_file=True)]:
                return ExpandedWord([_PIPE], word.source, self.substitute(script, self.scope) or UNKNOWN)
        fields = [field for parts in expand_braces(word.parts, self.collector.budget) for field in self._fields(parts)]
        values = [value for field in fields for value in self._expand_pattern(field)]
        self.collector.budget.spend(WorkKind.WORDS, len(values))
        if any(has_placeholder(piece.value) for field in fields for piece in field):
            return ExpandedWord(values, for_display(word.source))
        folders = {os.path.split(value)[0] for value in values} if any(map(_is_pattern, fields)) else set()
        found_in = tuple(sorted(folder for folder in folders if folder and not GLOB_SYNTAX.search(folder)))
        return ExpandedWord(values, " ".join(map(_show, fields)), listed_folders=found_in)

    def text(self, word: Word) -> str:
        """Expands a word with no splitting and no patterns, as in an assignment."""
        return "".join(self._value(part) for part in self._expand_tilde(list(word.parts)))

    def _fields(self, parts: list[Part]) -> list[list[Text]]:
        """Fills in variables and substitutions, and splits the unquoted ones at blanks."""
        fields: list[list[Text]] = [[]]
        for part in self._expand_tilde(parts):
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

    def _expand_pattern(self, field: list[Text]) -> list[str]:
        text = "".join(piece.value for piece in field)
        if not _is_pattern(field) or has_placeholder(text):
            return [text]
        directory = self.collector.location.root if text.startswith("/") else self.scope.directory
        if directory is None:
            return [UNKNOWN]
        pattern = "".join(glob.escape(piece.value) if piece.quoted else piece.value for piece in field)
        return match_glob(pattern, directory, self.collector.location, self.collector.budget) or [text]

    def _expand_tilde(self, parts: list[Part]) -> list[Part]:
        """Expands `~` at the start of a word, or after the `=` of one that looks like an assignment."""
        match parts:
            case [Text(first, False), Text(second, False), *rest] if "/" not in first and "~" in first + second:
                return self._expand_tilde([Text(first + second, quoted=False), *rest])
            case [Text(text, False), *rest] if (tilde := _TILDE.fullmatch(text)) and (tilde[3] or not rest):
                before, user, after = tilde.groups()
                return [Text(before + self._home_of(user), quoted=True), Text(after, quoted=False), *rest]
        return parts

    def _home_of(self, user: str) -> str:
        if name := {"": "HOME", "+": "PWD", "-": "OLDPWD"}.get(user):
            return self.scope.value(name)
        if user == self.collector.location.user_home.name:
            return str(self.collector.location.user_home)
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
                value = self._check_arithmetic(self.text(part.expression))
            case Variable():
                value = self._variable(part)
        self.collector.budget.spend(WorkKind.TEXT, len(value))
        return value

    def _check_arithmetic(self, expression: str) -> str:
        """Checks an arithmetic expression, and forgets the variables that it may assign. Its value is not computed."""
        self.collector.check_arithmetic(expression, self.scope, f"(({expression}))")
        if re.search(r"\+\+|--|(?<![=!<>])=(?!=)", expression):
            self.scope = self.scope.assign(dict.fromkeys(re.findall(r"[A-Za-z_]\w*", expression), SAFE_VALUE))
        return SAFE_VALUE

    def _variable(self, variable: Variable) -> str:
        """Returns the value of `$name` or `${name…}`, or a placeholder if it cannot be known."""
        name = variable.name
        operator = variable.operator
        operand = self.text(variable.operand) if variable.operand else None
        if (name.startswith("!") and name != "!") or (not operator and operand == "@P"):
            raise UnresolvableError("expands a variable as a name or as code")
        if name in _NUMERIC_VARIABLES or name.startswith("#"):
            return SAFE_VALUE
        value = " ".join(self.scope.arguments) if name in ("@", "*") else self.scope.value(name)
        if operand is None:
            return value
        if not operator and re.match(r"[\[:]", operand):
            self._check_arithmetic(operand)
        if operator.endswith("=") and value in ("", UNKNOWN):
            self.scope = self.scope.assign({name: UNKNOWN})
        if operator.endswith(("-", "=", "?")):
            return value or (operand if operator in (":-", ":=") else UNKNOWN)
        if operator.startswith("%") and value.endswith(SOME_NAME) and re.fullmatch(r"\.[\w*]+", operand):
            return value
        is_plain = variable.operand and re.fullmatch(r"[\w./*?-]{1,64}", variable.operand.source)
        if operator.startswith(("#", "%")) and is_plain and not has_placeholder(value) and len(value) < MAX_PATH:
            self.collector.budget.spend(WorkKind.TEXT, 10 * len(value))
            return _trim(value, operator, operand)
        return UNKNOWN


def _trim(value: str, operator: str, pattern: str) -> str:
    """Removes a prefix or a suffix, as `${a#x}`, `${a##x}`, `${a%x}` and `${a%%x}` do."""
    lengths = range(len(value) + 1)
    for length in reversed(lengths) if len(operator) == 2 else lengths:
        if operator[0] == "#":
            removed = value[:length]
            kept = value[length:]
        else:
            removed = value[len(value) - length :]
            kept = value[: len(value) - length]
        if fnmatchcase(removed, pattern):
            return kept
    return value


def _is_pattern(field: list[Text]) -> bool:
    return GLOB_SYNTAX.search("".join("_" if piece.quoted else piece.value for piece in field)) is not None


def _show(field: list[Text]) -> str:
    if _is_pattern(field):
        return "".join(shlex.quote(piece.value) if piece.quoted else piece.value for piece in field if piece.value)
    return shlex.quote("".join(piece.value for piece in field))
