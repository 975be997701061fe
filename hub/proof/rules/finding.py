"""Defines the finding, which every rule yields."""

from dataclasses import dataclass

from hub.proof.checks import Rule
from hub.proof.snapshot import Box


@dataclass(frozen=True)
class Finding:
    """A finding is one violation of a rule on a page."""

    rule: Rule
    detail: str
    subject: str = ""
    """It tells the finding from others of its rule, and leaves out what changes from run to run."""
    boxes: tuple[Box, ...] = ()
