"""Recognises pages that never showed their content: blank ones, and ones that are still loading."""

import re
from collections.abc import Iterator

from hub.proof.checks import Rule
from hub.proof.rules.finding import Finding
from hub.proof.snapshot import ItemKind, PageSnapshot, TextLine, VisibleItem, holds, is_site_frame, quoted, words_of

_VERBS = (
    "loading|fetching|initiali[sz]ing|retrieving|please wait|one moment|just a (?:moment|sec(?:ond)?)|"
    "hang (?:on|tight)|wird geladen|lädt|laden|chargement(?: en cours)?|"
    "cargando|carregando|caricamento|загрузка|加载中|読み込み中"
)
_LOADING_ALONE = re.compile(rf"\W*(?:{_VERBS})(?: (?:data|content))?(?:\W+please wait)?\W*(?:\d+ ?%)?", re.IGNORECASE)
_LOADING_WITH_ELLIPSIS = re.compile(
    rf"\W*(?:still )?(?:{_VERBS})\b.{{0,60}}(?:…|\.\.\.?|please wait\W*)", re.IGNORECASE
)
_ONGOING = re.compile(r"\W*[A-Za-z]+ing\b.{0,50}(?:…|\.\.\.)")
_STARTS_WITH_LOADING = re.compile(rf"\W*(?:{_VERBS}|getting|preparing|connecting)\b", re.IGNORECASE)
_LOADERS = ("loader", "skeleton")
_MOUNT_POINT_IDS = re.compile(r"root|app|__next|__nuxt|main|content|outlet|view")
_LARGE_AREA = 20_000
"""A graphic of more than this many square pixels is content, and not an icon."""
_FIRST_SCREEN = 720
_MAX_DOT_WIDTH = 24


def find_blank(snapshot: PageSnapshot) -> Iterator[Finding]:
    content = [item for item in snapshot.seen if _is_content(item)]
    if not content:
        yield Finding(Rule.BLANK, "The page is blank: nothing on it can be seen.")
    elif all(is_site_frame(snapshot.ancestors(item.key)) for item in content):
        empty = [
            node
            for node in snapshot.nodes.values()
            if (node.tag == "main" or node.role == "main" or _MOUNT_POINT_IDS.fullmatch(node.id))
            and not any(map(_is_content, snapshot.seen_inside(node.key)))
        ]
        if empty or (
            sum(line.words for line in snapshot.lines) <= 3 and not any(item.box.area > _LARGE_AREA for item in content)
        ):
            detail = "The page has its header, navigation or footer, and nothing else."
            yield Finding(Rule.BLANK, detail, "frame", tuple(node.box for node in empty[:1]))


def find_loading(snapshot: PageSnapshot, grew: bool) -> Iterator[Finding]:
    """Yields a finding if the page is still loading.

    `grew` says that scrolling brought more content. An indicator further down then belongs to an endless list.
    """

    def is_relevant(top: int) -> bool:
        return not (grew and top > _FIRST_SCREEN)

    if snapshot.parsing:
        yield Finding(Rule.LOADING, "The document never finished loading.", "document")
    elif lines := [line for line in snapshot.lines if _says_loading(line, snapshot) and is_relevant(line.box.y)]:
        detail = f"The page still says {quoted(lines[0].text)}."
        yield Finding(Rule.LOADING, detail, lines[0].text.strip(".… "), tuple(line.box for line in lines))
    elif indicators := [
        item for item in snapshot.seen if _is_loading_indicator(item, snapshot) and is_relevant(item.box.y)
    ]:
        detail = "A spinner or placeholder never gave way to content."
        yield Finding(Rule.LOADING, detail, "spinner", tuple(item.box for item in indicators))


def _is_content(item: VisibleItem) -> bool:
    if item.kind in (ItemKind.PICTURE, ItemKind.MOTION):
        return item.kind is ItemKind.MOTION or item.box.area >= 2500 or item.state == "broken"
    if item.kind is ItemKind.SHAPE:
        return item.state != "cover"
    return item.kind is ItemKind.FIELD or bool(item.text.strip())


def _says_loading(line: TextLine, snapshot: PageSnapshot) -> bool:
    if line.is_code or line.items[0].kind is ItemKind.FIELD or line.within(frozenset(("blockquote", "q", "log"))):
        return False
    is_worded_like_loading = (
        _STARTS_WITH_LOADING.match(line.text)
        or _ONGOING.fullmatch(line.text)
        or _LOADING_WITH_ELLIPSIS.match(line.text)
    )
    if line.words > 12 or not is_worded_like_loading:
        return False
    others = [other for other in snapshot.lines if other is not line]
    is_alone = all(other.is_heading or other.is_site_frame for other in others)
    if _LOADING_WITH_ELLIPSIS.fullmatch(line.text):
        return not _is_a_log_entry(line, others)
    if _LOADING_ALONE.fullmatch(line.text):
        is_a_name = line.is_heading or line.is_in_list or line.within(frozenset(("a", "button", "label")))
        return is_alone or _has_a_spinner(line, snapshot) or not (is_a_name or snapshot.is_in_a_series(line.items[0]))
    if (
        _STARTS_WITH_LOADING.match(line.text)
        and _has_a_spinner(line, snapshot)
        and not snapshot.is_in_a_series(line.items[0])
    ):
        return True
    is_a_status = line.within(frozenset(("status",))) or (is_alone and not line.is_heading and not line.is_in_list)
    if re.match(r"(?:loading|fetching) (?:your|the|all|\w+s$)", line.text, re.IGNORECASE) and line.words <= 5:
        return is_a_status
    return is_alone and bool(_ONGOING.fullmatch(line.text)) and not any(_is_large(item) for item in snapshot.seen)


def _is_a_log_entry(line: TextLine, others: list[TextLine]) -> bool:
    """Returns whether the line is a list entry with later ones after it, so that it describes the past."""
    list_item = next((node for node in line.ancestors if node.tag == "li"), None)
    if list_item is None or not any(holds(list_item.key.rpartition(".")[0], other.items[0].key) for other in others):
        return False
    return line.box.height >= list_item.box.height / 2 and any(
        other.is_in_list and other.box.y > line.box.y for other in others
    )


def _has_a_spinner(line: TextLine, snapshot: PageSnapshot) -> bool:
    near = line.ancestors[1:2] or line.ancestors
    return any(item.state == "loader" for item in snapshot.seen_inside(near[0].key)) and line.words <= 8


def _is_loading_indicator(item: VisibleItem, snapshot: PageSnapshot) -> bool:
    if item.kind is not ItemKind.MOTION:
        return False
    if _is_labelled(item, snapshot):
        return item.state == "loader" and _is_nearly_empty(snapshot)
    if item.state == "loader" or (_is_in_a_row_of_dots(item, snapshot) and _is_nearly_empty(snapshot)):
        return True
    if item.state == "skeleton" and sum(other.state in _LOADERS for other in snapshot.seen) > 1:
        return True
    # Any other quick animation indicates loading only if its section has no other content.
    section = next(
        (
            node.key
            for node in snapshot.ancestors(item.key)
            if any(item.text for item in snapshot.seen_inside(node.key))
        ),
        "0",
    )
    lines = [line for line in snapshot.lines if holds(section, line.items[0].key)]
    has_content = any(map(_is_large, snapshot.seen_inside(section))) or item.box.area > _LARGE_AREA
    return not has_content and all(line.is_heading or line.is_site_frame or not words_of(line.text) for line in lines)


def _is_nearly_empty(snapshot: PageSnapshot) -> bool:
    content = [line for line in snapshot.lines if not (line.is_heading or line.is_site_frame)]
    return len(content) <= 1 and not any(line.is_in_list for line in content) and not any(map(_is_large, snapshot.seen))


def _is_in_a_row_of_dots(item: VisibleItem, snapshot: PageSnapshot) -> bool:
    row = snapshot.ancestors(item.key)[:2][-1]
    boxes = [other.box for other in snapshot.seen_inside(row.key) if other.kind is ItemKind.MOTION]
    dots = [box for box in boxes if abs(box.width - box.height) <= 1 and box.width <= _MAX_DOT_WIDTH]
    return len(dots) >= 3 and row.box.height <= 3 * _MAX_DOT_WIDTH


def _is_labelled(item: VisibleItem, snapshot: PageSnapshot) -> bool:
    """Returns whether the spinner is small and beside words. It is then a status, like that of a running job."""
    x, y, width, height = item.box
    max_size = 48 if item.state == "motion" else 40
    if item.state == "skeleton" or max(width, height) > max_size:
        return item.state == "loader" and width > 4 * height and height <= 20 and snapshot.is_in_a_series(item)
    is_in_a_row = any(node.tag in ("tr", "li", "button") for node in snapshot.ancestors(item.key))
    for other in snapshot.seen:
        left, top, other_width, other_height = other.box
        distance = max(left - x - width, x - left - other_width)
        if other.has_meaning and top < y + height and y < top + other_height and (distance < 60 or is_in_a_row):
            return True
    return is_site_frame(snapshot.ancestors(item.key)) and item.state == "motion"


def _is_large(item: VisibleItem) -> bool:
    return item.kind is ItemKind.PICTURE and item.box.area > _LARGE_AREA
