"""A note is Markdown, and each line that is no heading is an entry. The hub changes lines, never the whole file."""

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
    return "" if _HEADING.match(line) else _BULLET.sub("", one_line(line))


def entries(text: str) -> list[str]:
    return list(filter(None, map(entry_of, text.split("\n"))))


def outline(text: str) -> list[str]:
    """The entries, each with the section that it stands in."""
    section = ""
    lines = []
    for number, line in enumerate(text.strip().split("\n")):
        if _HEADING.match(line):
            section = "" if number == 0 and line.startswith("# ") else one_line(line.lstrip("#")) + ": "
        elif entry := entry_of(line):
            lines.append(section + entry)
    return lines


def title_of(text: str) -> str:
    return next((one_line(line.lstrip("#")) for line in text.split("\n") if _HEADING.match(line)), "")


def without(text: str, unwanted: Callable[[str], bool]) -> str:
    """A heading is judged like an entry."""
    return "\n".join(line for line in text.split("\n") if not unwanted(entry_of(line) or line))


def revised(text: str, add: Iterable[str], remove: Iterable[str], title: str = "") -> str:
    """Doing it twice is the same as doing it once. A note that holds only the given title is left empty."""
    unwanted = set(map(fingerprint, remove))
    kept = without(text, lambda entry: fingerprint(entry) in unwanted)
    present = set(map(fingerprint, entries(kept)))
    new = {fingerprint(entry): f"- {entry}\n" for entry in add if fingerprint(entry) not in present}
    if not new:
        return "" if kept != text and kept.strip() == f"# {title}" else kept
    opening = kept.rstrip("\n") + "\n" if kept.strip() else f"# {title}\n\n" if title else ""
    return opening + "".join(new.values())
