"""Finds a page that fitted its window, and no longer does."""

from collections.abc import Iterator

from hub.proof.checks import Rule
from hub.proof.comparison.observations import PageLayout
from hub.proof.rules.finding import Finding
from hub.proof.snapshot import Box, quoted

_TOLERANCE = 16
_MIN_GROWTH = 120
"""A page that was too wide already may grow by this much, since other words change its width a little."""
_MAX_PHONE_WIDTH = 500


def find_overflow(before: PageLayout, after: PageLayout) -> Iterator[Finding]:
    allowed = _TOLERANCE if before.overflow <= _TOLERANCE / 2 else before.overflow + _MIN_GROWTH
    if after.overflow > allowed:
        outside = [each for each in after.pieces if each.is_present and each.box.x + each.box.width > after.width]
        detail = f"The page now scrolls sideways, as it is {after.overflow} px wider than the window."
        if outside:
            detail += f" {quoted(outside[0].label, 60)} runs past the edge."
        boxes = tuple(piece.box for piece in outside) or (Box(after.width, 8, after.overflow - 8, 700),)
        yield Finding(Rule.OVERFLOW, detail, outside[0].label if outside else "", boxes)
    elif after.width <= _MAX_PHONE_WIDTH and before.fits_phones and not after.fits_phones:
        detail = "A phone now shows the desktop's page shrunk to a third, as the viewport meta tag is gone."
        yield Finding(Rule.OVERFLOW, detail)
