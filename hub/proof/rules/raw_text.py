"""Finds a program's notation where the base showed text for people: escaped HTML, a printed list, a message's key."""

import re
from collections.abc import Iterator

from hub.proof.checks import Rule
from hub.proof.rules.finding import Finding
from hub.proof.snapshot import ItemKind, PageSnapshot, VisibleItem, is_code, quoted, words_of

_NOTATIONS = {
    "HTML": re.compile(r"</[a-z]\w*>|<[a-z]+ [\w-]+=[\"']|<br ?/?>|&(?:amp|lt|gt|quot|nbsp|#x?[0-9a-f]+);"),
    "a program's data": re.compile(
        r"[\[{(]['\"][^'\"]*['\"][,:\])]|^b'.*'$|\b[A-Z]\w+ object \(\w+\)|\[?<[A-Z]\w+[: ][^<>]+>|\b\w+\.\w+\.None\b|"
        r"<(?:built-in |bound )?(?:method|function) |^function ?\w*\(.*\{|^\(.*\) ?=> "
    ),
    "garbled letters": re.compile(r"Ã[\u0080-\u00bf]|â€|\ufffd"),
    "a message's key": re.compile(r"^[a-z]\w+(?:\.[a-z]\w{4,})+$|^[a-z]\w+(?:\.[a-z]\w+){2,}\w{3}$"),
}
_PRINTED_OBJECT = "[object Object]"
_EXCEPTION = re.compile(r"(?:\w+\.)*[A-Z]\w*(?:Error|Exception): \S+|Traceback \(most recent call last\)")


def find_raw_text(before: PageSnapshot, after: PageSnapshot) -> Iterator[Finding]:
    yield from _find_exception(before, after)
    yield from _find_object_in_code(before, after)
    old_texts = _texts(before)
    new_texts = _texts(after)
    kept = {item.text for item in new_texts}
    replaced = [item for item in old_texts if item.text not in kept]
    for name, pattern in _NOTATIONS.items():
        found = [item for item in new_texts if pattern.search(item.text.strip())]
        if not found or any(pattern.search(item.text.strip()) for item in old_texts):
            continue
        # New prose may well be about such notation. A fault takes the place of text that was right.
        if faults := [item for item in found[:50] if any(_stands_for(item, old) for old in replaced[:500])]:
            text = " ".join(faults[0].text.split())
            detail = f"The page now shows {name} in place of its text: {quoted(text)}."
            yield Finding(Rule.RAW_TEXT, detail, re.sub(r"\d", "", text[:40]), tuple(item.box for item in faults))


def _find_exception(before: PageSnapshot, after: PageSnapshot) -> Iterator[Finding]:
    """Some apps answer 200 and print an exception where the rest of the page would have been."""
    if any(_EXCEPTION.match(line.text) for line in before.lines):
        return
    for line in after.lines:
        if match := _EXCEPTION.match(line.text):
            detail = f"The page now shows a program's error: {quoted(line.text)}."
            yield Finding(Rule.RAW_TEXT, detail, match[0], (line.box,), meant_if_written=match[0])
            return


def _find_object_in_code(before: PageSnapshot, after: PageSnapshot) -> Iterator[Finding]:
    """The rule `leak` passes over listings, since one page alone cannot tell whether they are about such text."""
    lines = [line for line in after.lines if line.is_code and line.text == _PRINTED_OBJECT]
    if lines and not any(_PRINTED_OBJECT in line.text for line in before.lines):
        detail = f"A listing now shows {quoted(_PRINTED_OBJECT)} in place of its text."
        yield Finding(Rule.RAW_TEXT, detail, boxes=tuple(line.box for line in lines), meant_if_written=_PRINTED_OBJECT)


def _stands_for(new: VisibleItem, old: VisibleItem) -> bool:
    parent = new.key.rpartition(".")[0]
    if not old.key.startswith(parent + "."):
        return False
    is_a_sentence = len(words_of(new.text)) > 8 and old.key == new.key and "</" not in new.text
    return not is_a_sentence or len(set(words_of(new.text)) - set(words_of(old.text))) <= 3


def _texts(snapshot: PageSnapshot) -> list[VisibleItem]:
    code = tuple(node.key + "." for node in snapshot.nodes.values() if is_code([node]))
    return [item for item in snapshot.seen if item.kind is ItemKind.TEXT and not item.key.startswith(code)]
