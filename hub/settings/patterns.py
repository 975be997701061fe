"""Regular expressions that were pasted from a page or typed in a word processor."""

import re
from contextlib import suppress

from hub.core.typography import DASHES, DOUBLE_QUOTES, INVISIBLE, SINGLE_QUOTES, SPACES

_TYPED = {
    **dict.fromkeys(SPACES, "[ ]"),
    **dict.fromkeys(INVISIBLE, ""),
    **dict.fromkeys(DASHES, "--?"),
    **dict.fromkeys(SINGLE_QUOTES, "'"),
    **dict.fromkeys(DOUBLE_QUOTES, '"'),
}
"""For each character that an editor may have put in, a pattern for what the person typed."""
_PASTED = f"[{''.join(_TYPED)}]"
_ESCAPE_OR_CLASS_OR_PASTED = re.compile(rf"\\.|\[(?:\\.|[^\]\\])*+\]|((?<=\w){_PASTED}++|{_PASTED}(?=\w))")


def compile_pasted(pattern: str) -> re.Pattern[str]:
    """Compiles the pattern so that a pasted character beside a word also matches what was probably typed.

    Such a character that stands alone, or in a class, is taken to be meant as it is.
    """
    exact = re.compile(pattern)
    # A look-behind takes no alternatives of different lengths.
    with suppress(re.error):
        return re.compile(_ESCAPE_OR_CLASS_OR_PASTED.sub(_either_form, pattern))
    return exact


def _either_form(found: re.Match[str]) -> str:
    if not found[1]:
        return found[0]
    return "".join(f"(?:{character}|{_TYPED[character]})" for character in found[1])
