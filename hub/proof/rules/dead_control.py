"""Finds a control that did something in the base, and no longer does."""

from collections.abc import Iterator

from hub.proof.checks import Rule
from hub.proof.comparison.effects import PLAIN_EFFECTS, SLIGHT_EFFECTS
from hub.proof.comparison.observations import Control, ControlTrial
from hub.proof.comparison.observations import ControlEffect as Effect
from hub.proof.rules.finding import Finding
from hub.proof.snapshot import quoted

_WHAT_IT_DID = {
    Effect.NAVIGATES: "led to another page",
    Effect.SHOWS: "showed something new",
    Effect.HIDES: "took something off the page",
    Effect.REORDERS: "changed the order of things",
    Effect.RECOLOURS: "changed the page's colours",
    Effect.OPENS: "opened a window or a download",
    Effect.REFUSES: "checked the form",
    Effect.WRITES: "sent something to the app",
    Effect.COUNTS: "changed a number",
    Effect.RESTYLES: "changed how things look",
    Effect.TOGGLES: "changed its own state",
}
_ELSEWHERE = frozenset((Effect.NAVIGATES, Effect.OPENS, Effect.REFUSES))
_BEYOND_A_MENU = frozenset((Effect.NAVIGATES, Effect.OPENS, Effect.REORDERS, Effect.RECOLOURS))
_MIN_FIELDS = 2


def find_dead_control(old: Control, new: Control, before: ControlTrial, after: ControlTrial) -> Iterator[Finding]:
    is_already_chosen = new.is_chosen and not old.is_chosen
    is_unknown = after.was_held or {Effect.CALLS_OUT, Effect.UNCLEAR} & (after.effects - before.effects)
    if is_unknown or is_already_chosen or before.errors:
        return
    if loss := _loss(before, after):
        if new.is_disabled and not old.is_disabled:
            loss = "is now disabled."
        yield Finding(Rule.DEAD_CONTROL, f"{control_name(new).replace('the', 'The', 1)} {loss}", subject_of(new))


def subject_of(control: Control) -> str:
    """A form has no subject, so its findings go by their page: each page's “Save” is another form."""
    return "" if control.use == "submit" else control.name


def control_name(control: Control) -> str:
    noun = {"submit": "the form with", "type": "the field", "select": "the list"}.get(control.use, "the control")
    return f"{noun} {quoted(control.name, 60)}" if control.name else f"{noun.removesuffix(' with')} that is outlined"


def _count_fields(trial: ControlTrial) -> int:
    return sum(piece.kind == "field" for piece in trial.changed)


def _loss(before: ControlTrial, after: ControlTrial) -> str | None:
    """Returns what the control no longer does. To do another kind of thing is no loss, as a design may change."""
    did = before.effects
    does = after.effects
    what = next((words for effect, words in _WHAT_IT_DID.items() if effect in did), None)
    for level in (PLAIN_EFFECTS, PLAIN_EFFECTS | SLIGHT_EFFECTS, frozenset(_WHAT_IT_DID)):
        if did & level and not does & level:
            return f"now does nothing that can be seen. In the base it {what}."
    lost = next((words for effect, words in _WHAT_IT_DID.items() if effect in did & _BEYOND_A_MENU), None)
    if lost and Effect.HIDES in did and does & (PLAIN_EFFECTS | {Effect.WRITES}) == {Effect.HIDES} and after.has_gone:
        return f"now only closes what it stands in. In the base it {lost}."
    # A form may now ask for more, or ask before it saves.
    has_other_controls = {each.shape for each in after.revealed} - {each.shape for each in before.revealed}
    asks_first = Effect.REFUSES in does or (Effect.WRITES not in does and has_other_controls)
    if Effect.ECHOES in did and Effect.ECHOES not in does and not asks_first:
        return f"no longer keeps what is typed: {quoted(after.typed)} does not appear, as it did in the base."
    if Effect.FINDS in did and Effect.FINDS not in does and before.typed == after.typed and not does & _ELSEWHERE - did:
        return f"no longer finds {quoted(after.typed)}, which is on the page."
    # Where a control only takes entries away, the few texts that it adds may be a caption that was removed on purpose.
    least_shown = 4 if Effect.HIDES in did else 2
    shows_next_to_nothing = not after.shown or (after.shown < 3 and before.shown >= 8)
    if before.shown >= least_shown and shows_next_to_nothing and not does & {Effect.REORDERS, *_ELSEWHERE}:
        return "no longer shows what it did in the base."
    if _count_fields(before) >= _MIN_FIELDS and not _count_fields(after) and not does & _ELSEWHERE:
        return "no longer shows the fields that it did in the base."
    deleted = {Effect.WRITES, Effect.HIDES} <= did and before.shown <= after.shown
    if deleted and Effect.WRITES in does and not does & {Effect.HIDES, *_ELSEWHERE}:
        return "no longer takes its entry off the page."
    return None
