"""Undoes what editors, web pages and chat apps do to typed text, so that it can be compared with other text."""

import re

SPACES = "\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000"
"""Characters that look like an ordinary space."""
INVISIBLE = (
    "\u00ad\u034f\u061c\u180e\u200b\u200c\u200d\u200e\u200f\u202a\u202b\u202c\u202d\u202e"
    "\u2060\u2061\u2062\u2063\u2064\u2066\u2067\u2068\u2069\ufe0e\ufe0f\ufeff"
)
"""Characters that have no width."""
DASHES = "\u2010\u2011\u2012\u2013\u2014\u2015\u2212\ufe58\ufe63\uff0d"
"""Characters that an editor puts in place of one hyphen or two."""
SINGLE_QUOTES = "‘’‚‛"
DOUBLE_QUOTES = "“”„‟«»"

_SPACING = str.maketrans(dict.fromkeys(SPACES, " ") | dict.fromkeys(INVISIBLE))
_QUOTES = str.maketrans(dict.fromkeys(SINGLE_QUOTES, "'") | dict.fromkeys(DOUBLE_QUOTES, '"'))
_AROUND = f" \t\r\n{SPACES}{INVISIBLE}"


def plain_spaces(text: str) -> str:
    """The text with ordinary spaces only, and no invisible characters."""
    return text.translate(_SPACING)


def single_spaces(text: str) -> str:
    """Like `plain_spaces`, and each run of spaces and tabs becomes one space."""
    return re.sub(r"[ \t]+", " ", plain_spaces(text))


def straight_quotes(text: str) -> str:
    return text.translate(_QUOTES)


def trimmed(text: str) -> str:
    """The text without spaces of any kind or invisible characters at its ends."""
    return text.strip(_AROUND)
