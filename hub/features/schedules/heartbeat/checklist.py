"""Reads and edits HEARTBEAT.md. These functions block, so call them in a thread.

People edit the file too, so every change is applied to what it holds at that moment.
"""

import re
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from hub.core.errors import InputError
from hub.core.markup import storable
from hub.settings.textfiles import read_text
from hub.store.files import write_private

MAX_ITEMS = 50
LARGEST_LIST = 256 * 1024
_MARKER = re.compile(r"\s*(?:[-*+]|\d+[.)])(?:\s+\[([ xX])\](?!\S))?")
_PASTED_BULLET = re.compile(r"^( *)[•◦▪●](?=\s)", re.MULTILINE)
_edit_lock = threading.Lock()


@dataclass(frozen=True, slots=True)
class _Item:
    text: str
    first_line: int
    end_line: int


def read_items(path: Path) -> list[str]:
    return [item.text for item in _items(_read(path))]


def add_item(path: Path, text: str) -> None:
    def added(content: str) -> str:
        before = [item.text for item in _items(content)]
        if len(before) >= MAX_ITEMS:
            raise InputError(f"The heartbeat list has {MAX_ITEMS} items, which is its limit. Remove some.")
        head = content.rstrip("\n") + "\n" if content.strip() else "# Heartbeat\n\n"
        content = f"{head}- {text}\n"
        if len(content.encode()) > LARGEST_LIST:
            raise InputError(f"That would take {path} past its limit of {LARGEST_LIST:,} bytes. Remove some items.")
        if [item.text for item in _items(content)] != [*before, _as_markdown(text)]:
            raise InputError(f"That would not read as an item of {path}. Reword it, or close the file's open block.")
        return content

    _change(path, added)


def remove_item(path: Path, text: str) -> None:
    """Removes the first item with that text, if there still is one."""

    def removed(content: str) -> str:
        lines = content.split("\n")
        if item := next((item for item in _items(content) if item.text == text), None):
            del lines[item.first_line : item.end_line]
        return "\n".join(lines)

    _change(path, removed)


def _items(content: str) -> Iterator[_Item]:
    """Yields the top-level list items that are not ticked. Headings, prose, comments and code are ignored."""
    from markdown_it import MarkdownIt

    content = _as_markdown(content)
    lines = content.split("\n")
    for token in MarkdownIt().disable("inline").parse(content):
        if token.type == "list_item_open" and token.level == 1 and token.map:
            first, end = token.map
            written = "\n".join(lines[first:end]).rstrip()
            marker = _MARKER.match(written)
            if not marker or marker[1] in ("x", "X"):
                continue
            if text := written[marker.end() :].strip():
                yield _Item(text, first, first + written.count("\n") + 1)


def _as_markdown(text: str) -> str:
    """Replaces the spaces and bullets of a list pasted from a page or a word processor. Line numbers stay the same."""
    return _PASTED_BULLET.sub(r"\1-", re.sub("[\u00a0\u202f\u3000]", " ", storable(text)))


def _read(path: Path) -> str:
    return read_text(path, LARGEST_LIST) if path.exists() else ""


def _change(path: Path, change: Callable[[str], str]) -> None:
    with _edit_lock:
        while True:
            before = _read(path)
            after = change(before)
            if after == before:
                return
            # An editor may have saved while the text was parsed.
            if _read(path) == before:
                _write(path, after)
                return


def _write(path: Path, content: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_private(path.resolve(), content)
    except OSError as error:
        raise InputError(f"{path}: It cannot be written ({error.strerror}). Check the disk and permissions.") from None
