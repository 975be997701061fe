"""Parses and edits notes. A note is Markdown, in which each line that is not a heading is an entry."""

import re
from collections.abc import Callable, Iterable

from hub.features.memory.text import fingerprint, one_line

PREFERENCES = "preferences.md"
PROJECTS = "projects.md"
BRIEFING = "briefing.md"
LASTING_NOTES = (PREFERENCES, PROJECTS)

_HEADING = re.compile(r"#{1,6} ")
_BULLET = re.compile(r"^[-*+](?: |$)")


def entry_of(line: str) -> str:
    """Returns the line without its bullet, or an empty string for a heading."""
    return "" if _HEADING.match(line) else _BULLET.sub("", one_line(line))


def entries(text: str) -> list[str]:
    return list(filter(None, map(entry_of, text.split("\n"))))


def outline(text: str) -> list[str]:
    """Returns the entries, each after the name of its section. The note's title is not a section."""
    section = ""
    lines = []
    for number, line in enumerate(text.strip().split("\n")):
        if _HEADING.match(line):
            is_title = number == 0 and line.startswith("# ")
            section = "" if is_title else one_line(line.lstrip("#")) + ": "
        elif entry := entry_of(line):
            lines.append(section + entry)
    return lines


def title_of(text: str) -> str:
    return next((one_line(line.lstrip("#")) for line in text.split("\n") if _HEADING.match(line)), "")


def without(text: str, unwanted: Callable[[str], bool]) -> str:
    """Removes the unwanted lines. Headings are tested too."""
    return "\n".join(line for line in text.split("\n") if not unwanted(entry_of(line) or line))


def revised(text: str, add: Iterable[str], remove: Iterable[str], title: str = "") -> str:
    """Returns the note with entries added and removed. Doing that twice is the same as doing it once.

    A new note begins with the title. If the removals leave nothing but that title, the result is empty.
    """
    unwanted = set(map(fingerprint, remove))
    kept = without(text, lambda entry: fingerprint(entry) in unwanted)
    present = set(map(fingerprint, entries(kept)))
    new = {fingerprint(entry): f"- {entry}\n" for entry in add if fingerprint(entry) not in present}
    if not new:
        return "" if kept != text and kept.strip() == f"# {title}" else kept
    opening = ""
    if kept.strip():
        opening = kept.rstrip("\n") + "\n"
    elif title:
        opening = f"# {title}\n\n"
    return opening + "".join(new.values())
