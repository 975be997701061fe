"""Splits the text of a simple command into words and redirects.

The grammar is trusted for a command's structure but not for its words: it splits `r\\<newline>m` in two, takes
`a/$b/$c.x` for two words, and misses substitutions in here-documents and in `${a#…}`.
"""

import re

from hub.execution.shell_analysis.limits import AnalysisBudget, UnresolvableError
from hub.execution.shell_analysis.placeholders import EXPANDED_DOCUMENT, QUOTED_DOCUMENT, UNKNOWN
from hub.execution.shell_analysis.shell.grammar import substitution_length
from hub.execution.shell_analysis.shell.syntax import (
    Arithmetic,
    Part,
    Redirect,
    SimpleCommand,
    Substitution,
    Text,
    Variable,
    Word,
)

_BLANKS = re.compile(r"(?:[ \t]|\\\n)*(?:#[^\n]*)?")
_REDIRECT = re.compile(r"(\d*)(<<<|&>>|&>|>>|>\||>&|<&|<>|>|<)(?!\()")
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*|[0-9@*#?$!-]")
_BRACED = re.compile(r"([!#]?(?:[A-Za-z0-9_]+|[@*#?$!-]))(:?[-=+?]|##?|%%?|)")
_PLAIN = re.compile(r"[^\s\\'\"$`;&|<>(){}\[\]]+")
_BACKTICKS = re.compile(r"`((?:[^`\\]|\\.)*)`", re.DOTALL)
_ANSI_STRING = re.compile(r"\$'((?:[^'\\]|\\.)*)'", re.DOTALL)
_ARRAY_START = re.compile(r"\w+\+?=")
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|[0-7]{1,3}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "e": "\x1b", "a": "\a", "\\": "\\", "'": "'", '"': '"'}
_WORD_ENDS = " \t\n;&|<>()"


def unescape(text: str) -> str:
    """Decodes backslash escapes as `$'…'` and printf do. Unusual ones become unknown text."""

    def character(match: re.Match[str]) -> str:
        escape = match[1]
        if escape[0] in "01234567" or len(escape) > 1:
            code = int(escape[1:], 16) if escape[0] in "xu" else int(escape, 8)
            return chr(code) if 0 < code < 128 else UNKNOWN
        return _ESCAPED.get(escape, UNKNOWN)

    return _ESCAPE.sub(character, text)


class Scanner:
    """The scanner reads words and redirects from a piece of shell text, from left to right."""

    def __init__(self, text: str, budget: AnalysisBudget) -> None:
        self._text = text
        self._budget = budget
        self._position = 0

    def commands(self) -> list[SimpleCommand]:
        """Returns one command for each line.

        There can be several, because after a long pipeline the grammar may read the next line as more arguments.
        """
        found = [SimpleCommand()]
        while self._skip_blanks():
            if self._take("\n"):
                found.append(SimpleCommand())
            elif redirect := self._match(_REDIRECT):
                self._skip_blanks()
                found[-1].redirects.append(self._redirect(redirect[1], redirect[2]))
            else:
                found[-1].words.append(self._word())
        return found

    def words(self) -> list[Word]:
        """Returns the words of a test, a pattern or an array, without the operators between them."""
        found = []
        while self._skip_blanks():
            if self._text[self._position] in _WORD_ENDS and not self._at_process_substitution():
                self._position += 1
            else:
                found.append(self._word())
        return found

    def _redirect(self, descriptor: str, operator: str) -> Redirect:
        target = self._word()
        if not target.source.startswith((f"'{QUOTED_DOCUMENT}", f"'{EXPANDED_DOCUMENT}")):
            return Redirect(descriptor, operator, target)
        body = "".join(part.value for part in target.parts if isinstance(part, Text))[1:]
        is_quoted = target.source[1] == QUOTED_DOCUMENT
        parts = [Text(body, quoted=True)] if is_quoted else Scanner(body, self._budget)._quoted_parts("")
        return Redirect(descriptor, "<<", Word(tuple(parts), body))

    def _word(self) -> Word:
        start = self._position
        parts = self._parts(_WORD_ENDS)
        if _ARRAY_START.fullmatch(self._text, start, self._position) and self._take("("):
            items = self._enclosed(")", quoted=False)
            parts.append(Variable("", quoted=True, operator="(", operand=items))
        if self._position == start:
            raise UnresolvableError("cannot be parsed")
        return Word(tuple(parts), self._text[start : self._position])

    def _parts(self, ends: str) -> list[Part]:
        parts: list[Part] = []
        while self._position < len(self._text):
            if self._at_process_substitution():
                parts.append(Substitution(self._substitution(), quoted=True, is_file=True))
            elif self._text[self._position] in ends:
                break
            elif self._take("\\\n"):
                continue
            elif self._take("\\"):
                parts.append(Text(self._next() or "\\", quoted=True))
            elif self._take("'"):
                parts.append(Text(self._until("'"), quoted=True))
            elif ansi := self._match(_ANSI_STRING):
                parts.append(Text(unescape(ansi[1]), quoted=True))
            elif self._take('"') or self._take('$"'):
                parts += [Text("", quoted=True), *self._quoted_parts('"')]
                self._expect('"')
            else:
                parts.append(self._expansion_or_text(quoted=False))
        return parts

    def _quoted_parts(self, end: str) -> list[Part]:
        parts: list[Part] = []
        while self._position < len(self._text) and self._text[self._position] != end:
            if self._take("\\\n"):
                continue
            if self._take("\\"):
                escaped = self._next()
                parts.append(Text(escaped if escaped in f"$`\\{end}" else f"\\{escaped}", quoted=True))
            else:
                parts.append(self._expansion_or_text(quoted=True))
        return parts

    def _expansion_or_text(self, *, quoted: bool) -> Part:
        if self._take("$(("):
            return Arithmetic(self._arithmetic())
        if self._take("$["):
            return Arithmetic(self._enclosed("]", quoted=True))
        if self._text.startswith("$(", self._position):
            return Substitution(self._substitution(), quoted)
        if self._take("${"):
            if not (braced := self._match(_BRACED)):
                raise UnresolvableError("has an expansion that cannot be parsed")
            operand = self._enclosed("}", quoted=quoted)
            return Variable(braced[1], quoted, braced[2], operand if braced[2] or operand.source else None)
        if self._take("$"):
            name = self._match(_NAME)
            return Variable(name[0], quoted) if name else Text("$", quoted)
        if backticks := self._match(_BACKTICKS):
            return Substitution(re.sub(r"\\([$`\\])", r"\1", backticks[1]), quoted)
        if self._take("`"):
            raise UnresolvableError("has an unclosed backtick")
        plain = self._match(_PLAIN)
        return Text(plain[0] if plain else self._next(), quoted)

    def _arithmetic(self) -> Word:
        start = self._position
        depth = 0
        parts: list[Part] = []
        while self._position < len(self._text) and (depth or self._text[self._position] != ")"):
            depth += {"(": 1, ")": -1}.get(self._text[self._position], 0)
            parts.append(self._expansion_or_text(quoted=True))
        self._expect("))")
        return Word(tuple(parts), self._text[start : self._position - 2])

    def _enclosed(self, end: str, *, quoted: bool) -> Word:
        start = self._position
        parts = self._quoted_parts(end) if quoted else self._parts(end)
        self._expect(end)
        return Word(tuple(parts), self._text[start : self._position - 1])

    def _substitution(self) -> str:
        start = self._position
        self._position += substitution_length("$" + self._text[start + 1 :], self._budget)
        return self._text[start + 2 : self._position - 1]

    def _at_process_substitution(self) -> bool:
        return self._text.startswith(("<(", ">("), self._position)

    def _skip_blanks(self) -> bool:
        self._match(_BLANKS)
        return self._position < len(self._text)

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._text, self._position):
            self._position = match.end()
        return match

    def _take(self, expected: str) -> bool:
        """Moves past the expected text if it comes next, and says whether it did."""
        found = self._text.startswith(expected, self._position)
        if found:
            self._position += len(expected)
        return found

    def _expect(self, closing: str) -> None:
        if not self._take(closing):
            raise UnresolvableError(f"lacks a closing {closing}")

    def _next(self) -> str:
        character = self._text[self._position : self._position + 1]
        self._position += len(character)
        return character

    def _until(self, closing: str) -> str:
        start = self._position
        end = self._text.find(closing, self._position)
        self._position = len(self._text) if end < 0 else end
        self._expect(closing)
        return self._text[start:end]
