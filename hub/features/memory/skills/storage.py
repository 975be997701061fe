"""A bank's skills on disk. All of this blocks, so it runs in a thread."""

import itertools
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from pathlib import Path

from hub.core.errors import InputError
from hub.features.memory import files
from hub.features.memory.skills.format import FILE, Skill, SkillDraft, parse, render
from hub.features.memory.text import fingerprint

FOLDER = "skills"
ARCHIVE = ".archive"
_LISTED_FILES = 50


def files_in(directory: Path) -> list[Path]:
    return [directory / FOLDER / name / FILE for name in files.names_in(directory / FOLDER)]


def archived_in(directory: Path) -> list[Path]:
    return [directory / FOLDER / ARCHIVE / name / FILE for name in files.names_in(directory / FOLDER / ARCHIVE)]


def file_of(directory: Path, name: str) -> Path:
    return directory / FOLDER / name / FILE


def install(directory: Path, draft: SkillDraft, origin: str, today: date) -> str:
    """Merges it with the generated skills that it repeats or replaces, and gives the name that it has."""
    mine = [skill for skill in _readable(directory) if skill.generated]
    taken = set(files.names_in(directory / FOLDER)) - {skill.name for skill in mine}
    numbered = (f"{draft.name[:58].rstrip('-')}-{number}" for number in itertools.count(2))
    name = next(name for name in itertools.chain([draft.name], numbered) if name not in taken)
    twins = [each for each in mine if each.name in (name, *draft.replaces) or _same(each.body, draft.body)]
    base = next((twin for twin in twins if twin.name == name), None) or Skill(name, "", "").noting(
        {"generated-by": "nightdesk", "origin": origin, "created": today}
    )
    _merge(directory, replace(base, description=draft.description, body=draft.body).noting({"updated": today}), twins)
    return name


def count_use(directory: Path, name: str, today: date) -> None:
    def counted(text: str) -> str:
        skill = parse(file_of(directory, name), text)
        return render(skill.noting({"uses": skill.uses + 1, "last-used": today})) if skill.generated else text

    files.edit(file_of(directory, name), counted)


def companions(directory: Path, name: str) -> dict[str, Path]:
    """The other files of a skill, such as references and scripts. A link out of its folder is none of them."""
    folder = file_of(directory, name).parent.resolve()
    inside = (path for path in sorted(folder.rglob("*")) if path.is_file() and path.resolve().is_relative_to(folder))
    named = ((path.relative_to(folder).as_posix(), path) for path in inside)
    wanted = (pair for pair in named if pair[0] != FILE and not pair[0].startswith("."))
    return dict(itertools.islice(wanted, _LISTED_FILES))


def tidy(directory: Path, today: date, unused_days: int, scheduled: str) -> None:
    """Merges generated skills that are the same, and archives unused ones, unless the scheduled text names them."""
    kept: list[Skill] = []
    generated = [skill for skill in _readable(directory) if skill.generated]
    for skill in sorted(generated, key=lambda skill: (not _names(scheduled, skill), skill.idle_days(today))):
        twin = next((each for each in kept if _same(each.body, skill.body)), None)
        if _names(scheduled, skill) or not (twin or skill.idle_days(today) > unused_days):
            kept.append(skill)
        elif twin:
            kept[kept.index(twin)] = _merge(directory, twin, [twin, skill])
        else:
            archive(directory, skill.name)


def archive(directory: Path, name: str) -> None:
    """It is no longer offered. A person can move it back."""
    archived = directory / FOLDER / ARCHIVE
    archived.mkdir(exist_ok=True)
    places = itertools.chain([archived / name], (archived / f"{name}.{number}" for number in itertools.count(2)))
    file_of(directory, name).parent.rename(next(place for place in places if not place.exists()))


def without(path: Path, text: str, unwanted: Callable[[str], bool]) -> str:
    """A generated skill less those lines. Nothing is left of one whose description is unwanted."""
    try:
        skill = parse(path, text)
    except InputError:
        return text
    body = "\n".join(line for line in skill.body.split("\n") if not unwanted(line))
    if skill.generated and (unwanted(f"{skill.name} {skill.description}") or not body.strip()):
        return ""
    return render(replace(skill, body=body)) if skill.generated and body != skill.body else text


def erase(file: Path) -> None:
    file.parent.unlink() if file.parent.is_symlink() else shutil.rmtree(file.parent)


def _merge(directory: Path, skill: Skill, twins: Sequence[Skill]) -> Skill:
    skill = skill.noting({"uses": sum(twin.uses for twin in twins)})
    files.write(file_of(directory, skill.name), render(skill))
    for twin in twins:
        if twin.name != skill.name:
            archive(directory, twin.name)
    return skill


def _readable(directory: Path) -> Iterator[Skill]:
    for path in files_in(directory):
        with suppress(OSError, InputError):
            yield parse(path, files.read(path))


def _same(body: str, other: str) -> bool:
    return fingerprint(body) == fingerprint(other)


def _names(text: str, skill: Skill) -> bool:
    name = "[-_ ]".join(map(re.escape, skill.name.split("-")))
    return bool(re.search(rf"(?<![a-z0-9-]){name}(?![a-z0-9-])", text, re.IGNORECASE))
