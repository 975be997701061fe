"""Lays a reply out as the messages that one channel can take."""

import asyncio
from dataclasses import dataclass

from hub.core.channel import Channel, Upload
from hub.core.document import Document
from hub.core.markup import code_span
from hub.core.messages import File, Reply
from hub.engine.outbox.markdown import parse_markdown
from hub.engine.outbox.splitting import split_document
from hub.store.blobs import Blobs

LONGEST_TEXT = 48_000
"""Of a text with more characters than this, a chat gets the beginning and the end, and the whole as a file."""
_BEGINNING = 6_000
_END = 3_000
_QUICK_TO_PARSE = 2_000


@dataclass(frozen=True)
class Layout:
    """A reply as one channel can take it: a document for each message, and the files to attach."""

    documents: list[Document]
    files: list[File | Upload]


def parse_reply(reply: Reply) -> Document:
    """Parses the text and then the footer. The middle of a very long text is left out."""
    text = reply.text
    pieces = [text]
    if len(text) > LONGEST_TEXT:
        gap = f"*… {len(text) - _BEGINNING - _END:,} characters are left out here …*"
        pieces = [text[:_BEGINNING], gap, text[-_END:]]
    return tuple(block for piece in (*pieces, reply.footer) if piece for block in parse_markdown(piece))


def shows_nothing(markdown: str) -> bool:
    """Whether the Markdown would look empty, as white space or an empty code block does."""
    text = markdown.strip()
    return len(text) <= _QUICK_TO_PARSE and not parse_markdown(text)


async def lay_out(reply: Reply, channel: Channel, blobs: Blobs, finished: bool) -> Layout:
    """Splits the reply into messages for the channel. A long one is parsed in a thread."""
    if len(reply.text) > _QUICK_TO_PARSE:
        return await asyncio.to_thread(_lay_out, reply, channel, blobs, finished)
    return _lay_out(reply, channel, blobs, finished)


def _lay_out(reply: Reply, channel: Channel, blobs: Blobs, finished: bool) -> Layout:
    document = parse_reply(reply)
    wanted: list[File | Upload] = list(reply.files)
    if finished and len(reply.text) > LONGEST_TEXT:
        wanted.insert(0, Upload("message.md", "text/markdown", reply.text.encode()))
    files = []
    for file in wanted:
        if problem := _why_not_attached(file, channel, blobs):
            document += parse_markdown(f"{code_span(file.name)} is not attached: {problem}")
        else:
            files.append(file)
    return Layout(split_document(document, channel.measure, channel.capabilities.max_length), files)


def _why_not_attached(file: File | Upload, channel: Channel, blobs: Blobs) -> str:
    try:
        size = len(file.data) if isinstance(file, Upload) else blobs.path(file.blob).stat().st_size
    except FileNotFoundError:
        return "the hub no longer has it."
    limit = channel.capabilities.max_file_bytes
    if size > limit:
        return f"it has {size / 1e6:.1f} MB, and this chat takes {limit / 1e6:.1f} MB."
    return "" if size else "it is empty."
