"""Asks the pixels: a mark is visible if hiding it changes them enough to be made out."""

import asyncio
from dataclasses import dataclass, replace
from typing import Any

from PIL import Image, ImageChops

from hub.proof.probe import Probe
from hub.proof.scene import Kind, Scene

MOST_VIEWS = 60
_MOST_EXTRA_VIEWS = 10

_CONTRAST = {Kind.TEXT: 36, Kind.GENERATED: 36, Kind.SHAPE: 40, Kind.FIELD: 16, Kind.PICTURE: 16, Kind.MOTION: 5}
"""The least change in a colour channel, out of 255."""
_SHARPNESS = 22
"""The least step between neighbouring pixels in letters that are not blurred away."""

Area = tuple[int, int, int, int]


@dataclass(frozen=True)
class Survey:
    scene: Scene
    first_view: Image.Image | None
    is_complete: bool
    """False if the views ran out before the page did."""


async def survey(probe: Probe) -> Survey:
    await probe.call("begin")
    return await _take_views(probe, MOST_VIEWS, None)


async def survey_further(probe: Probe, earlier: Survey, keys: list[str]) -> Survey:
    """Also asks the pixels about those marks, which the last survey did not reach."""
    return replace(earlier, scene=(await _take_views(probe, _MOST_EXTRA_VIEWS, keys)).scene)


async def _take_views(probe: Probe, most: int, only: list[str] | None) -> Survey:
    first_view = None
    is_complete = False
    for number in range(most):
        if not await probe.call("advance", only):
            is_complete = True
            break
        async with probe.frozen():
            layers = await probe.call("plan")
            answers = []
            if layers:
                shown = await probe.screenshot()
                first_view = first_view if number else shown
                for index, layer in enumerate(layers):
                    await probe.call("hide", index)
                    answers.append(await asyncio.to_thread(_judge, layer, shown, await probe.screenshot()))
                _strike_jumbled(layers, answers)
            await probe.call("record", answers)
    return Survey(Scene.read(await probe.call("finish")), first_view, is_complete)


def change_between(one: Image.Image, other: Image.Image) -> Image.Image:
    """For each pixel, the greatest change among its channels."""
    red, green, blue = ImageChops.difference(one, other).split()
    return ImageChops.lighter(ImageChops.lighter(red, green), blue)


def at_least(change: Image.Image, least: int) -> Image.Image:
    return change.point([0] * least + [255] * (256 - least))


def _judge(layer: list[dict[str, Any]], shown: Image.Image, hidden: Image.Image) -> list[bool]:
    change = change_between(shown, hidden)
    return [
        any(_shows(Kind(mark["kind"]), mark["text"], change.crop(_area(part))) for part in mark["parts"])
        for mark in layer
    ]


def _shows(kind: Kind, text: str, change: Image.Image) -> bool:
    strong = at_least(change, _CONTRAST[kind])
    if not (extent := strong.getbbox()):
        return False
    width = extent[2] - extent[0]
    height = extent[3] - extent[1]
    if kind is not Kind.TEXT:
        return strong.histogram()[255] >= 8 and (
            kind is not Kind.PICTURE or min(width, height) >= min(12, 0.3 * min(change.size))
        )
    if sum(map(str.isalnum, text)) < 2:
        return True
    steps = ImageChops.difference(change, ImageChops.offset(change, 1, 0)).crop((1, 0, *change.size))
    sharp = at_least(steps, _SHARPNESS).getbbox() is not None
    return sharp and height >= max(4, 0.3 * change.height) and width >= 0.5 * change.width


def _strike_jumbled(layers: list[list[dict[str, Any]]], answers: list[list[bool]]) -> None:
    """Different texts printed over each other all change the pixels, and none can be read."""
    texts = [
        [(place, mark) for place, mark in enumerate(layer) if said[place] and mark["kind"] == Kind.TEXT]
        for layer, said in zip(layers, answers, strict=True)
    ]
    for index, layer in enumerate(texts):
        for earlier in range(index):
            for place, mark in layer:
                for other_place, other in texts[earlier]:
                    if mark["text"] != other["text"] and _coincide(mark["parts"][0], other["parts"][0]):
                        answers[index][place] = answers[earlier][other_place] = False


def _coincide(one: dict[str, float], other: dict[str, float]) -> bool:
    width = min(one["x"] + one["w"], other["x"] + other["w"]) - max(one["x"], other["x"])
    height = min(one["y"] + one["h"], other["y"] + other["h"]) - max(one["y"], other["y"])
    return width > 0.6 * max(one["w"], other["w"]) and height > 0.7 * max(one["h"], other["h"])


def _area(part: dict[str, float]) -> Area:
    left = round(part["x"])
    top = round(part["y"])
    return left, top, max(left + 2, round(part["x"] + part["w"])), max(top + 1, round(part["y"] + part["h"]))
