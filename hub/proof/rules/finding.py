"""Defines the finding, which every rule yields."""

from dataclasses import dataclass

from hub.proof.checks import Rule
from hub.proof.snapshot import Box

TITLES = {
    Rule.BLANK: "blank page",
    Rule.ERROR_PAGE: "error page",
    Rule.EXCEPTION: "uncaught error",
    Rule.OVERLAY: "error overlay",
    Rule.REQUEST: "broken request",
    Rule.IMAGE: "broken image",
    Rule.LOADING: "endless loading",
    Rule.LEAK: "leaked value",
    Rule.VANISHED: "vanished content",
    Rule.UNSTYLED: "lost styles",
    Rule.COVERED: "covered content",
    Rule.UNREADABLE: "unreadable text",
    Rule.DISPLACED: "broken layout",
    Rule.OVERFLOW: "too wide a page",
    Rule.EMPTY_CHART: "empty chart",
    Rule.LOST_VALUES: "lost values",
    Rule.RAW_TEXT: "raw text",
    Rule.BROKEN_LINK: "broken link",
    Rule.DEAD_CONTROL: "dead control",
    Rule.CONTROL_ERROR: "failing control",
}


@dataclass(frozen=True)
class Finding:
    """A finding is one violation of a rule on a page."""

    rule: Rule
    detail: str
    subject: str = ""
    """It tells the finding from others of its rule, and leaves out what changes from run to run."""
    boxes: tuple[Box, ...] = ()
    base_boxes: tuple[Box, ...] = ()
    """The places to outline on the base's page."""
    meant_if_written: str = ""
    """A text that the page now shows. It is no fault if the change itself spells that text out."""
    is_server_error: bool = False
    """Whether it comes from an answer with a status of 500 or more."""
