"""The arguments that give a Slack message its text and buttons."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from adapters.slack.mrkdwn import render
from hub.api import Button, Document, Post, utf16_length

MAX_TEXT_BYTES = 3900
MAX_SECTION_LENGTH = 3000
MAX_LABEL_LENGTH = 75
MAX_BUTTONS_IN_ROW = 25


def text_of(document: Document) -> str:
    """Renders the document. The result is never empty, because Slack refuses a message with no text."""
    text = render(document)
    return text if text.strip() else "…"


def content(post: Post) -> dict[str, Any]:
    """Builds a message's arguments.

    Buttons need blocks, and a message with blocks shows `text` only in notifications.
    """
    blocks = [*_sections(post.document), *_rows(post.buttons)] if post.buttons else []
    # An edit's default for `parse` would turn a plain @name into a mention.
    return {"text": text_of(post.document), "blocks": blocks, "parse": "none"}


def _sections(document: Document) -> Iterator[dict[str, Any]]:
    text = render(document)
    if utf16_length(text) > MAX_SECTION_LENGTH and (halves := _halves(document)):
        for half in halves:
            yield from _sections(half)
    elif text.strip():
        # Without `verbatim`, a plain @here in a section pings.
        yield {"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}}


def _halves(document: Document) -> tuple[Document, ...]:
    """Splits the document in two: between blocks, or else between spans, or else inside its one span."""
    if middle := len(document) // 2:
        return document[:middle], document[middle:]
    [block] = document
    if middle := len(block.spans) // 2:
        head = block.spans[:middle]
        tail = block.spans[middle:]
    elif middle := len(block.text) // 2:
        [span] = block.spans
        cut = _cut_position(span.text, middle)
        head = (replace(span, text=span.text[:cut].removesuffix("\n")),)
        tail = (replace(span, text=span.text[cut:]),)
    else:
        return ()
    return (replace(block, spans=head),), (replace(block, spans=tail, marker=""),)


def _cut_position(text: str, limit: int) -> int:
    """Returns the position after the last line break before the limit, or else the last space, or else the limit."""
    for separator in ("\n", " "):
        position = text.rfind(separator, 0, limit)
        if position >= 0:
            return position + 1
    return limit


def _rows(buttons: tuple[Button, ...]) -> Iterator[dict[str, Any]]:
    elements = [
        {
            "type": "button",
            "action_id": f"nightdesk_{index}",
            "text": {"type": "plain_text", "text": button.label[:MAX_LABEL_LENGTH]},
            "value": button.token,
        }
        for index, button in enumerate(buttons)
    ]
    for start in range(0, len(elements), MAX_BUTTONS_IN_ROW):
        yield {"type": "actions", "elements": elements[start : start + MAX_BUTTONS_IN_ROW]}
