"""Pages that never got as far as their content: blank ones, and ones that are still loading."""

import re
from collections.abc import Iterator

from hub.proof.checks import Rule
from hub.proof.rules.finding import Finding
from hub.proof.scene import Kind, Scene, TextLine, VisibleItem, holds, is_furniture, quoted, words_of

_VERBS = (
    "loading|fetching|initiali[sz]ing|retrieving|please wait|one moment|just a (?:moment|sec(?:ond)?)|"
    "hang (?:on|tight)|wird geladen|lädt|laden|chargement(?: en cours)?|"
    "cargando|carregando|caricamento|загрузка|加载中|読み込み中"
)
_BARE = re.compile(rf"\W*(?:{_VERBS})(?: (?:data|content))?(?:\W+please wait)?\W*(?:\d+ ?%)?", re.IGNORECASE)
_TRAILING = re.compile(rf"\W*(?:still )?(?:{_VERBS})\b.{{0,60}}(?:…|\.\.\.?|please wait\W*)", re.IGNORECASE)
_ONGOING = re.compile(r"\W*[A-Za-z]+ing\b.{0,50}(?:…|\.\.\.)")
_OPENING = re.compile(rf"\W*(?:{_VERBS}|getting|preparing|connecting)\b", re.IGNORECASE)
_LOADERS = ("loader", "skeleton")
_MOUNTS = re.compile(r"root|app|__next|__nuxt|main|content|outlet|view")
_LARGE = 20_000
"""Square pixels from which a graphic is content, and no icon."""
_FIRST_SCREEN = 720
_DOT = 24
"""Pixels across."""


def find_blank(scene: Scene) -> Iterator[Finding]:
    content = [mark for mark in scene.seen if _is_content(mark)]
    if not content:
        yield Finding(Rule.BLANK, "The page is blank: nothing on it can be seen.")
    elif all(is_furniture(scene.around(mark.key)) for mark in content):
        empty = [
            node
            for node in scene.nodes.values()
            if (node.tag == "main" or node.role == "main" or _MOUNTS.fullmatch(node.id))
            and not any(map(_is_content, scene.seen_inside(node.key)))
        ]
        if empty or (sum(line.words for line in scene.lines) <= 3 and not any(m.box.area > _LARGE for m in content)):
            detail = "The page has its header, navigation or footer, and nothing else."
            yield Finding(Rule.BLANK, detail, "frame", tuple(node.box for node in empty[:1]))


def find_loading(scene: Scene, grew: bool) -> Iterator[Finding]:
    """`grew` says that scrolling brought more content, so that a sign at the end is that of an endless list."""

    def counts(top: int) -> bool:
        return not (grew and top > _FIRST_SCREEN)

    if scene.parsing:
        yield Finding(Rule.LOADING, "The document never finished loading.", "document")
    elif lines := [line for line in scene.lines if _says_loading(line, scene) and counts(line.box.y)]:
        detail = f"The page still says {quoted(lines[0].text)}."
        yield Finding(Rule.LOADING, detail, lines[0].text.strip(".… "), tuple(line.box for line in lines))
    elif signs := [mark for mark in scene.seen if _is_a_sign(mark, scene) and counts(mark.box.y)]:
        detail = "A spinner or placeholder never gave way to content."
        yield Finding(Rule.LOADING, detail, "spinner", tuple(mark.box for mark in signs))


def _is_content(mark: VisibleItem) -> bool:
    if mark.kind in (Kind.PICTURE, Kind.MOTION):
        return mark.kind is Kind.MOTION or mark.box.area >= 2500 or mark.state == "broken"
    if mark.kind is Kind.SHAPE:
        return mark.state != "cover"
    return mark.kind is Kind.FIELD or bool(mark.text.strip())


def _says_loading(line: TextLine, scene: Scene) -> bool:
    if line.is_code or line.marks[0].kind is Kind.FIELD or line.within(frozenset(("blockquote", "q", "log"))):
        return False
    if line.words > 12 or not (
        _OPENING.match(line.text) or _ONGOING.fullmatch(line.text) or _TRAILING.match(line.text)
    ):
        return False
    others = [other for other in scene.lines if other is not line]
    is_alone = all(other.is_heading or other.is_furniture for other in others)
    if _TRAILING.fullmatch(line.text):
        return not _is_a_log_entry(line, others)
    if _BARE.fullmatch(line.text):
        is_a_name = line.is_heading or line.is_listed or line.within(frozenset(("a", "button", "label")))
        return is_alone or _has_a_spinner(line, scene) or not (is_a_name or scene.is_in_a_series(line.marks[0]))
    if _OPENING.match(line.text) and _has_a_spinner(line, scene) and not scene.is_in_a_series(line.marks[0]):
        return True
    is_a_status = line.within(frozenset(("status",))) or (is_alone and not line.is_heading and not line.is_listed)
    if re.match(r"(?:loading|fetching) (?:your|the|all|\w+s$)", line.text, re.IGNORECASE) and line.words <= 5:
        return is_a_status
    return is_alone and bool(_ONGOING.fullmatch(line.text)) and not any(_is_large(mark) for mark in scene.seen)


def _is_a_log_entry(line: TextLine, others: list[TextLine]) -> bool:
    """An entry with later ones after it has been overtaken."""
    item = next((node for node in line.around if node.tag == "li"), None)
    if item is None or not any(holds(item.key.rpartition(".")[0], other.marks[0].key) for other in others):
        return False
    return line.box.height >= item.box.height / 2 and any(
        other.is_listed and other.box.y > line.box.y for other in others
    )


def _has_a_spinner(line: TextLine, scene: Scene) -> bool:
    near = line.around[1:2] or line.around
    return any(mark.state == "loader" for mark in scene.seen_inside(near[0].key)) and line.words <= 8


def _is_a_sign(mark: VisibleItem, scene: Scene) -> bool:
    if mark.kind is not Kind.MOTION:
        return False
    if _is_labelled(mark, scene):
        return mark.state == "loader" and _is_bare(scene)
    if mark.state == "loader" or (_is_in_a_row_of_dots(mark, scene) and _is_bare(scene)):
        return True
    if mark.state == "skeleton" and sum(other.state in _LOADERS for other in scene.seen) > 1:
        return True
    # Any other quick movement is a sign of loading only where it stands in for everything.
    section = next(
        (node.key for node in scene.around(mark.key) if any(m.text for m in scene.seen_inside(node.key))), "0"
    )
    lines = [line for line in scene.lines if holds(section, line.marks[0].key)]
    has_content = any(map(_is_large, scene.seen_inside(section))) or mark.box.area > _LARGE
    return not has_content and all(line.is_heading or line.is_furniture or not words_of(line.text) for line in lines)


def _is_bare(scene: Scene) -> bool:
    content = [line for line in scene.lines if not (line.is_heading or line.is_furniture)]
    return len(content) <= 1 and not any(line.is_listed for line in content) and not any(map(_is_large, scene.seen))


def _is_in_a_row_of_dots(mark: VisibleItem, scene: Scene) -> bool:
    row = scene.around(mark.key)[:2][-1]
    boxes = [other.box for other in scene.seen_inside(row.key) if other.kind is Kind.MOTION]
    dots = [box for box in boxes if abs(box.width - box.height) <= 1 and box.width <= _DOT]
    return len(dots) >= 3 and row.box.height <= 3 * _DOT


def _is_labelled(mark: VisibleItem, scene: Scene) -> bool:
    """A small spinner beside words is a status, like that of a running job."""
    x, y, width, height = mark.box
    if mark.state == "skeleton" or max(width, height) > 40 + 8 * (mark.state == "motion"):
        return mark.state == "loader" and width > 4 * height and height <= 20 and scene.is_in_a_series(mark)
    is_in_a_row = any(node.tag in ("tr", "li", "button") for node in scene.around(mark.key))
    for other in scene.seen:
        left, top, breadth, depth = other.box
        distance = max(left - x - width, x - left - breadth)
        if other.has_meaning and top < y + height and y < top + depth and (distance < 60 or is_in_a_row):
            return True
    return is_furniture(scene.around(mark.key)) and mark.state == "motion"


def _is_large(mark: VisibleItem) -> bool:
    return mark.kind is Kind.PICTURE and mark.box.area > _LARGE
