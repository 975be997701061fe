"""Keeps a command that takes free text from acting on a word that was meant as a subcommand, as in `!pr cancel`."""

import re
from collections.abc import Collection

from hub.core.errors import InputError
from hub.core.markup import code_span, shorten

SHOWING = {"status", "list", "ls", "show", "view", "info", "state", "details", "history", "log", "help", "usage"}
"""The words that ask to see something."""
VERBS = {
    *SHOWING,
    *("stop", "cancel", "abort", "close", "end", "quit", "kill", "off", "pause", "no"),
    *("clear", "reset", "remove", "rm", "delete", "drop", "undo"),
    *("add", "new", "start", "run", "on", "resume", "continue", "retry", "edit"),
}
_FILLERS = {
    *("all", "it", "this", "that", "the", "my", "me", "of", "for", "now", "please", "here", "last", "everything"),
    *("open", "pr", "prs", "pull", "request", "requests"),
}
_REFERENCE = re.compile(r"#?[0-9]+|[cs]?(?=[a-f]*[0-9])[0-9a-f]{4,40}|<?https?://\S+|(--?|—|–)[a-z][\w-]*")
"""A number, an id, a link or an option."""
_MARKS = "`*_!/.,:;?"
_MOST_WORDS = 5
_SHORTEST_WITH_TYPOS = 4


def lone_verb(text: str, verbs: Collection[str] = VERBS, typos: bool = True) -> str | None:
    """Returns the verb if the text is one with at most an id or a filler: `close 41`, but not `close the modal`."""
    words = [bare for word in text.lower().split(maxsplit=_MOST_WORDS) if (bare := word.strip(_MARKS))]
    if words[:1] == ["please"]:
        del words[0]
    if not words or len(words) > _MOST_WORDS:
        return None
    if not all(word in _FILLERS or word in SHOWING or _REFERENCE.fullmatch(word) for word in words[1:]):
        return None
    first = words[0].lstrip("-—–")
    if first in verbs:
        return first
    if not typos:
        return None
    return next((verb for verb in sorted(verbs) if _is_typo_of(first, verb)), None)


def refuse_lone_verb(command: str, text: str, verbs: Collection[str] = VERBS, typos: bool = True) -> None:
    """Raises if the text reads like a subcommand. A handler calls this once it has found none of its own."""
    if lone_verb(text, verbs, typos):
        raise InputError(
            f"Nothing was done: {code_span(shorten(text, 60))} reads like a subcommand, "
            f"and `!{command}` has none by that name. "
            f"`!help {command}` shows what it takes. If you meant it as text, write a few more words."
        )


def _is_typo_of(word: str, verb: str) -> bool:
    """Whether one letter is missing, extra or wrong, or two neighbours are swapped."""
    if len(verb) < _SHORTEST_WITH_TYPOS:
        return False
    for index in range(min(len(word), len(verb)) + 1):
        typed = word[index:]
        meant = verb[index:]
        if typed[:1] != meant[:1]:
            is_swap = typed[:2] == meant[:2][::-1] and typed[2:] == meant[2:]
            return is_swap or typed == meant[1:] or typed[1:] in (meant, meant[1:])
    return False
