"""Outlines faults on screenshots, compares two screenshots, and cuts them to size for chat."""

import itertools
import re
from collections.abc import Iterable
from pathlib import Path

from PIL import Image, ImageDraw, ImageFilter

from hub.proof.pixels import change_between, threshold
from hub.proof.report import Picture, PictureRole
from hub.proof.snapshot import Box

MAX_WIDTH = 1920
SLICE_SIZE = (1280, 2560)
MAX_SLICES = 8
MAX_HEIGHT = SLICE_SIZE[1] * MAX_SLICES
MAX_SLICE_BYTES = 5_000_000

_RED = (226, 28, 60)
_MAX_OUTLINES = 200
_MIN_SLICE_HEIGHT = 200
"""Platforms refuse a picture that is many times wider than tall."""


def outlined(picture: Image.Image, boxes: Iterable[Box]) -> Image.Image:
    copy = picture.copy()
    pen = ImageDraw.Draw(copy)
    for x, y, width, height in itertools.islice(dict.fromkeys(boxes), _MAX_OUTLINES):
        if width or height:
            pen.rectangle((x - 5, y - 5, x + width + 5, y + height + 5), outline="white", width=5)
            pen.rectangle((x - 4, y - 4, x + width + 4, y + height + 4), outline=_RED, width=3)
    return copy


def difference(before: Image.Image, after: Image.Image) -> Image.Image:
    """Returns the new page, faded, with what changed in red."""
    size = (max(before.width, after.width), max(before.height, after.height))
    old = Image.new("RGB", size, "white")
    new = Image.new("RGB", size, "white")
    old.paste(before)
    new.paste(after)
    changed = threshold(change_between(old, new), 24).filter(ImageFilter.BoxBlur(0.3))
    faded = Image.blend(new.convert("L").convert("RGB"), Image.new("RGB", size, "white"), 0.7)
    faded.paste(_RED, mask=changed)
    return faded


class ScreenshotStore:
    """The store saves a run's screenshots in a folder, with slices for chat. Its methods block."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.pictures: list[Picture] = []

    def add(self, image: Image.Image, route: str, role: PictureRole, caption: str, faulty: bool) -> None:
        slug = re.sub(r"[^A-Za-z0-9]+", "-", route).strip("-")[:60] or "home"
        file = self._folder / f"{len(self.pictures) + 1:02}-{slug}-{role}.png"
        image.save(file, compress_level=3)
        fits = image.width <= SLICE_SIZE[0] and image.height <= SLICE_SIZE[1] and file.stat().st_size <= MAX_SLICE_BYTES
        slices = (str(file),) if fits else _slices(image, file)
        self.pictures.append(Picture(route, role, str(file), caption, slices, faulty))


def _slices(image: Image.Image, whole: Path) -> tuple[str, ...]:
    if image.width > SLICE_SIZE[0]:
        image = image.resize((SLICE_SIZE[0], image.height * SLICE_SIZE[0] // image.width), Image.Resampling.LANCZOS)
    files = []
    for number, top in enumerate(range(0, image.height, SLICE_SIZE[1])[:MAX_SLICES], 1):
        file = whole.with_stem(f"{whole.stem}-part{number}")
        bottom = min(top + SLICE_SIZE[1], image.height)
        part = image.crop((0, max(0, min(top, bottom - _MIN_SLICE_HEIGHT)), image.width, bottom))
        part.save(file, compress_level=3)
        if file.stat().st_size > MAX_SLICE_BYTES:
            # With one byte for each pixel, even a picture of noise fits the limit.
            part.quantize(method=Image.Quantize.FASTOCTREE).save(file)
        files.append(str(file))
    return tuple(files)
