"""Which of a report's pictures go to the thread, and which to the agent."""

import re
from dataclasses import dataclass

from hub.core.messages import File
from hub.execution.runner import turns
from hub.proof.report import Picture, PictureRole, Report

MOST_PICTURES = 10
_OF_THE_WORK = (PictureRole.PAGE, PictureRole.AFTER)


@dataclass(frozen=True)
class _Part:
    picture: Picture
    index: int
    blob: str

    @property
    def rank(self) -> tuple[bool, bool, int]:
        """Faults first, the work before more of the base, and the top of every page before more of any."""
        return not self.picture.faulty, self.index > 0 and self.picture.role not in _OF_THE_WORK, self.index

    def file(self, number: int) -> File:
        picture = self.picture
        name = re.sub(r"[^A-Za-z0-9]+", "-", picture.route).strip("-")[:40] or "home"
        role = "" if picture.role is PictureRole.PAGE else f"-{picture.role}"
        part = f"-part{self.index + 1}" if len(picture.slices) > 1 else ""
        return File(f"{number}-{name}{role}{part}.png", self.blob, "image/png")


def pictures_for_thread(report: Report) -> tuple[tuple[File, ...], int]:
    """The files, and how many more there was no room for. The base is shown only beside a fault."""
    wanted = [picture for picture in _distinct(report) if picture.faulty or picture.role in _OF_THE_WORK]
    wanted.sort(key=lambda picture: picture.role not in _OF_THE_WORK)
    parts = [_Part(picture, index, blob) for picture in wanted for index, blob in enumerate(_slices(picture))]
    chosen = sorted(parts, key=lambda part: part.rank)[:MOST_PICTURES]
    in_order = [part for part in parts if part in chosen]
    return tuple(part.file(number) for number, part in enumerate(in_order, 1)), len(parts) - len(chosen)


def pictures_for_agent(report: Report) -> tuple[turns.PromptImage, ...]:
    pages = [picture for picture in _distinct(report) if picture.role in _OF_THE_WORK]
    shown = [picture for picture in pages if picture.faulty] or pages
    return tuple(turns.PromptImage(blob) for picture in shown[:3] for blob in _slices(picture)[:2])


def _distinct(report: Report) -> list[Picture]:
    """Faults first, and one picture of a page that was opened more than once."""
    firsts: dict[tuple[str, PictureRole, str], Picture] = {}
    for picture in sorted(report.pictures, key=lambda picture: not picture.faulty):
        firsts.setdefault((picture.route, picture.role, picture.caption), picture)
    return list(firsts.values())


def _slices(picture: Picture) -> tuple[str, ...]:
    return picture.slices or (picture.file,)
