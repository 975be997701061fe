"""Describes what the comparison saw of an app, as plain values that survive JSON."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from hub.proof.checks import Rule
from hub.proof.rules.finding import Finding
from hub.proof.snapshot import Box, PageSnapshot

_BROKEN = (Rule.ERROR_PAGE, Rule.OVERLAY, Rule.BLANK)


class PageView(StrEnum):
    """A view is one way to look at a page."""

    DESKTOP = "desktop"
    PHONE = "phone"
    DARK = "dark"


class PieceState(StrEnum):
    """The state says whether a reader can get at a piece."""

    HIDDEN = "hidden"
    """It is hidden on purpose, as in a closed menu."""
    CUT = "cut"
    """It lies where no scrolling brings it into view."""
    COVERED = "covered"
    SHOWN = "shown"
    """It can be scrolled to. Whether something covers it was not tested."""
    CLEAR = "clear"


@dataclass(frozen=True)
class Piece:
    """A piece is one text, field or picture of a page."""

    key: str
    kind: str
    label: str
    box: Box
    state: PieceState
    size: float = 16
    lines: int = 1
    spills: bool = False
    """Whether it sticks out of the box that is drawn around it."""
    stretch: float = 1
    look: int = 0
    """A digest of its colour and decoration."""
    contrast: float | None = None
    cover: str = ""
    """The text of what covers it."""
    under_notice: bool = False

    @property
    def is_present(self) -> bool:
        return self.state not in (PieceState.HIDDEN, PieceState.CUT)

    @property
    def looks_right(self) -> bool:
        is_legible = (self.contrast is None or self.contrast >= 2) and not 0 < self.size < 8
        is_misshapen = self.spills or self.stretch > 1.4
        return is_legible and not is_misshapen and self.state not in (PieceState.CUT, PieceState.COVERED)


@dataclass(frozen=True)
class Chart:
    """A chart is a large canvas or vector picture."""

    tag: str
    box: Box
    ink: float
    """The share of it that is drawn on."""
    span: float
    """The share of it over which the data spreads."""


@dataclass(frozen=True)
class Control:
    """A control is something on a page that a reader can use."""

    key: str
    id: str
    use: str
    """One of click, submit, type, select and link."""
    name: str
    shape: str
    """Controls that are built alike have the same shape."""
    box: Box
    is_chosen: bool = False
    is_disabled: bool = False
    state: int = 0
    route: str = ""
    """Where it leads, if it is a link to the same app."""


@dataclass(frozen=True)
class PageLayout:
    """A layout says where a page's pieces, charts and controls are in one view."""

    pieces: tuple[Piece, ...]
    charts: tuple[Chart, ...] = ()
    controls: tuple[Control, ...] = ()
    width: int = 1280
    height: int = 720
    overflow: int = 0
    """How far the page scrolls sideways, in pixels."""
    fits_phones: bool = True
    """Whether it asks a phone to use its real width."""
    scroll: tuple[int, int] = (0, 0)
    paint: int = 0
    """A digest of its colours and canvases."""


@dataclass(frozen=True)
class StyledElement:
    """This is an element, with the kinds of style that it has."""

    tag: str
    text: str
    box: Box
    traits: frozenset[str]
    has_class: bool
    unknown_classes: frozenset[str]
    """Those of its classes that no style sheet names."""


@dataclass(frozen=True)
class PageLink:
    """This is a link to a page of the same app."""

    route: str
    name: str
    shape: str
    box: Box
    has_anchor: bool = False
    """Whether it names a place that its own page has."""
    missing_anchor: str = ""
    """The place on its own page that it names, if there is no such place."""


@dataclass
class PageVisit:
    """A visit holds what was seen of one page, with no control used."""

    route: str
    final_route: str = ""
    status: int = 200
    problem: str | None = None
    """Why the page did not open."""
    asks_to_sign_in: bool = False
    is_past_limit: bool = False
    """Whether it is more than the gate's scripts can read."""
    findings: list[Finding] = field(default_factory=list)
    snapshot: PageSnapshot | None = None
    """It is None if the route is no page of the app, or is past a limit."""
    layouts: dict[PageView, PageLayout] = field(default_factory=dict)
    pictures: dict[PageView, bytes] = field(default_factory=dict)
    styling: tuple[StyledElement, ...] = ()
    links: tuple[PageLink, ...] = ()
    files: tuple[str, ...] = ()
    """The paths of the documents, scripts and data that it loaded, each with its query."""
    restless: frozenset[str] = frozenset()
    """The keys of the pieces that change by themselves, such as a clock."""
    within_reach: tuple[Piece, ...] = ()
    """What its controls bring to light, and what the pages show that it has a new link to."""
    uses_other_hosts: bool = False
    missing_hosts: frozenset[str] = frozenset()
    """The other hosts from which it could not get code, styles or data."""

    @property
    def fault(self) -> str | None:
        """What a reader meets in place of the page, if anything."""
        return self.problem or next((each.detail for each in self.findings if each.rule in _BROKEN), None)

    @property
    def is_sound(self) -> bool:
        return bool(self.layouts) and not self.fault and not self.asks_to_sign_in


@dataclass(frozen=True)
class ControlPath:
    """A path says how to get to a control: the page, the view, and the controls to use in turn."""

    route: str
    view: PageView
    controls: tuple[Control, ...]


class Reach(StrEnum):
    """The reach says which of a control's requests get to the app's servers. The others are held back."""

    KNOWN = "known"
    """Only files, and the reads that its pages make as they load. The servers may be able to call other services."""
    READS = "reads"
    WRITES = "writes"


@dataclass(frozen=True)
class TrialMode:
    """The mode says how controls are tried."""

    reach: Reach
    takes_pictures: bool
    is_quick: bool = False
    """Whether a control that plainly works needs neither a page loaded for it nor a picture."""
    discounts_idling: bool = False
    """Whether to watch the page for a moment first, and leave out of the effects what it does by itself."""
    is_touched: Callable[[Sequence[Piece]], bool] = lambda _: False
    """Tells whether the change may touch what a control has shown. That control is then compared in any case."""


class ControlEffect(StrEnum):
    """An effect is one kind of thing that using a control does."""

    NAVIGATES = "navigates"
    SHOWS = "shows"
    HIDES = "hides"
    REORDERS = "reorders"
    RECOLOURS = "recolours"
    OPENS = "opens"
    """It opens a window, a download or one of the browser's own dialogs."""
    REFUSES = "refuses"
    """The browser found a field invalid."""
    COUNTS = "counts"
    """Only numbers change."""
    RESTYLES = "restyles"
    WRITES = "writes"
    """It sends the app something that may change its data, or that was held back."""
    TOGGLES = "toggles"
    """Only the control itself, or the address, changes."""
    ECHOES = "echoes"
    """What was typed is now text on the page."""
    FINDS = "finds"
    """A search kept the entry that it was for."""
    UNCLEAR = "unclear"
    """The page scrolled and changed a little. That may be the scrolling's doing, as with a button back to the top."""
    CALLS_OUT = "calls_out"
    """It asked for another host, which was refused."""


@dataclass
class ControlTrial:
    """A trial holds what happened when a control was used."""

    effects: frozenset[ControlEffect] = frozenset()
    shown: int = 0
    """How many pieces appeared."""
    errors: list[Finding] = field(default_factory=list)
    changed: tuple[Piece, ...] = ()
    """The pieces that appeared or changed colour."""
    revealed: tuple[Control, ...] = ()
    typed: str = ""
    has_gone: bool = False
    """Whether the control itself is no longer there, as when its menu has closed."""
    needs: Reach | None = None
    """If a request was held back, the reach that it takes to see what would follow."""
    picture: bytes = b""
    """It shows the window, which was scrolled to `scroll`."""
    scroll: tuple[int, int] = (0, 0)
    spot: Box | None = None
    """Where the control is on the page, unless the browser has left that page."""
    is_doubtful: bool = True
    """Whether it takes the base to tell if this is a fault. A control that plainly works needs no comparison."""

    @property
    def was_held(self) -> bool:
        return self.needs is not None

    @property
    def met_server_error(self) -> bool:
        return any(error.is_server_error for error in self.errors)
