"""What Telegram accepts in a message, and what it makes of it."""

import itertools
import re
from io import BytesIO
from urllib.parse import urlsplit

from PIL import Image

STYLES = {"bold", "italic", "underline", "strikethrough", "spoiler"}
CODE = {"code", "pre"}
LINKS = {"url", "text_link"}
MAX_ENTITIES = 100


class Refusal(Exception):
    def __init__(self, description, status=400, **parameters):
        self.status = status
        self.body = {"ok": False, "error_code": status, "description": description}
        if parameters:
            self.body["parameters"] = parameters


class Violation(Refusal):
    """A call that a correct adapter never makes."""

    def __init__(self, reason):
        super().__init__(f"Bad Request: {reason}")


def units(text):
    return len(text.encode("utf-16-le")) // 2


def covered(text, entity):
    start, end = _range(entity)
    return text.encode("utf-16-le")[2 * start : 2 * end].decode("utf-16-le")


def check_text(text, entities):
    if not text.strip():
        raise Violation("message text is empty")
    if len(text) > 4096:
        raise Violation("message is too long")
    if len(entities) > MAX_ENTITIES:
        raise Violation("entities past the hundredth would be ignored")
    boundaries = {0, *itertools.accumulate(map(units, text))}
    for entity in entities:
        if entity["type"] not in STYLES | CODE | LINKS | {"blockquote"}:
            raise Violation("can't parse entities: unsupported type")
        if entity["length"] <= 0 or not boundaries.issuperset(_range(entity)):
            raise Violation("can't parse entities: an entity ends outside the text or inside a character")
        if entity["type"] == "text_link" and not _is_web_address(entity["url"]):
            raise Violation(f"entity URL '{entity['url']}' is invalid: Wrong HTTP URL")
    for first, second in itertools.combinations(entities, 2):
        if not _may_coexist(first, second):
            raise Violation(f"can't parse entities: {first} overlaps {second}")


def mentions(text, entities):
    """Telegram finds `@name` by itself, except in code and in a URL."""
    shelters = [_range(entity) for entity in entities if entity["type"] in CODE | {"url"}]
    return [
        match[0]
        for match in re.finditer(r"(?<!\w)@[A-Za-z0-9_]{3,32}", text)
        if not any(start <= units(text[: match.start()]) < end for start, end in shelters)
    ]


def buttons(markup):
    rows = markup.get("inline_keyboard", [])
    found = {button["text"]: button["callback_data"] for row in rows for button in row}
    if any(len(row) > 8 for row in rows) or any(not 1 <= len(data.encode()) <= 64 for data in found.values()):
        raise Violation("BUTTON_DATA_INVALID")
    return found


def check_photo(data):
    try:
        image = Image.open(BytesIO(data))
        image.load()
    except OSError:
        raise Refusal("Bad Request: IMAGE_PROCESS_FAILED") from None
    if len(data) > 10 * 2**20 or sum(image.size) > 10_000 or max(image.size) > 20 * min(image.size):
        raise Violation("PHOTO_INVALID_DIMENSIONS")


def _range(entity):
    return entity["offset"], entity["offset"] + entity["length"]


def _is_web_address(url):
    parts = urlsplit(url)
    return parts.scheme in ("http", "https") and "." in parts.netloc


def _may_coexist(first, second):
    (a, b), (c, d) = _range(first), _range(second)
    if b <= c or d <= a:
        return True
    nested = (a <= c and d <= b) or (c <= a and b <= d)
    kinds = {first["type"], second["type"]}
    return nested and len(kinds) == 2 and ("blockquote" in kinds or bool(kinds & STYLES and not kinds & CODE))
