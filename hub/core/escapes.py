"""Reads text through the escapes of Markdown, JSON, URLs and terminals, so that a secret is found behind them."""

import re
from bisect import bisect_right

_ESCAPE = re.compile(
    r"""
      (?:\x1b|\\u001b|\\x1b|\\033)\[[0-9;]{0,40}[mK]    # a terminal's colour
    | [\0\u200b]
    | \\(?<!\\\\)\\*+(?:(?P<sign>[!-/:-@\[\]-`{-~])|(?P<space>[nrt])|u(?P<json>[0-9a-fA-F]{4}))
    | %(?P<url>[0-9A-Fa-f]{2})
    """,
    re.VERBOSE,
)


class Unescaped:
    """A text with its escapes undone, and the way back from a position in it to one in the original."""

    def __init__(self, original: str) -> None:
        self._ends = [0]
        """Where each undone escape ends in `text`."""
        self._removed = [0]
        """How many characters had been taken out by then."""
        self.text = _ESCAPE.sub(self._undo, original)

    def original_position(self, position: int) -> int:
        return position + self._removed[bisect_right(self._ends, position) - 1]

    def _undo(self, escape: re.Match[str]) -> str:
        meaning = _meaning(escape)
        removed = self._removed[-1] + len(escape[0]) - len(meaning)
        self._removed.append(removed)
        self._ends.append(escape.end() - removed)
        return meaning


def _meaning(escape: re.Match[str]) -> str:
    """Returns the character that the escape stands for. A colour code or an invisible character stands for none."""
    if code := escape["json"] or escape["url"]:
        return chr(int(code, 16))
    if escape["space"]:
        return " "
    return escape["sign"] or ""
