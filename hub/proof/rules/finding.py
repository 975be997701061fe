"""One thing that is wrong with a page."""

from dataclasses import dataclass

from hub.proof.checks import Rule
from hub.proof.scene import Box


@dataclass(frozen=True)
class Finding:
    rule: Rule
    detail: str
    subject: str = ""
    """What tells it from others of its rule, without what changes from run to run."""
    boxes: tuple[Box, ...] = ()
