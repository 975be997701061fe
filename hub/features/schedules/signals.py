"""Finds signal words, such as GOAL_MET, in an agent's answer. A word inside a sentence is not a signal."""

import re

_PUNCTUATION = " \t\r\n.!*_`\"'“”"


def says_only(answer: str, word: str) -> bool:
    """Whether the answer is the word and nothing else, apart from emphasis and a full stop."""
    return answer.strip(_PUNCTUATION) == word


def ends_by_saying(answer: str, word: str) -> bool:
    """Whether the word is the answer's last sentence. "Not yet WORD" and "Tests: WORD" say something else."""
    before, found, after = answer.rpartition(word)
    if not found or after.strip(_PUNCTUATION):
        return False
    same_line = before.rpartition("\n")[2].rstrip(" \t*_`")
    return not re.search(r"\w", same_line) or same_line.endswith((".", "!", "。", "！"))
