"""Uses one control as a reader would, on a page that is as it was when it had just loaded."""

from collections.abc import Collection
from dataclasses import replace

from hub.proof.checks import Rule
from hub.proof.comparison.controls import find_again
from hub.proof.comparison.effects import PLAIN_EFFECTS, LayoutChange, plainly_works
from hub.proof.comparison.observations import (
    Control,
    ControlEffect,
    ControlPath,
    ControlTrial,
    PageLayout,
    PageVisit,
    Reach,
    TrialMode,
)
from hub.proof.comparison.request_guard import OutsideFiles, RequestGuard
from hub.proof.comparison.session import AppSession
from hub.proof.comparison.tab import PAGE_FAILURES, QUIET_PERIOD, Tab
from hub.proof.comparison.tab_pool import TabPool
from hub.proof.probe import RESPONSE_TIMEOUT
from hub.proof.rules.finding import Finding
from hub.proof.rules.sign_in import normalized_path

_WORD = "Quokka"
"""It is typed into forms. Few pages hold it already."""
_PATIENCE = 1.2
"""Seconds that a control gets to answer late, as after a debounce."""
_MAX_LOADING_TIME = 6


class _PageHangs(Exception):
    """The page stopped answering once the control was used."""


class TrialRunner:
    """The runner tries controls in the tabs of one pool."""

    def __init__(self, session: AppSession, tabs: TabPool, files: OutsideFiles) -> None:
        self._session = session
        self._tabs = tabs
        self._files = files
        self._users: dict[Tab, _TabUser] = {}

    async def run(
        self, path: ControlPath, visit: PageVisit, mode: TrialMode, known_reads: Collection[str]
    ) -> ControlTrial | None:
        """Returns what the path's last control did, or None if it could not be reached."""
        for is_first_try in (True, False):
            try:
                async with self._tabs.tab() as tab:
                    user = await self._user_of(tab)
                    trial = await user.try_control(path, visit, mode, known_reads)
            except _PageHangs:
                if is_first_try:
                    continue
                return ControlTrial(errors=[Finding(Rule.EXCEPTION, "The page stops answering.")])
            except PAGE_FAILURES:
                return None
            if not (user.is_elsewhere and is_first_try and await self._session.renew(tab.app)):
                break
        return trial

    async def _user_of(self, tab: Tab) -> "_TabUser":
        if tab not in self._users:
            guard = RequestGuard(tab, self._files)
            await guard.install()
            self._users[tab] = _TabUser(tab, guard)
        return self._users[tab]


class _TabUser:
    def __init__(self, tab: Tab, guard: RequestGuard) -> None:
        self.is_elsewhere = False
        """Whether the route led to another page than in its visit, as it does once the browser is signed out."""
        self._tab = tab
        self._guard = guard
        self._clock = tab.app.clock
        self._discounts_idling = False
        self._loaded: tuple[object, ...] = ()
        """The route, the view and a digest of the page as it was when it had loaded."""

    async def try_control(
        self, path: ControlPath, visit: PageVisit, mode: TrialMode, known_reads: Collection[str]
    ) -> ControlTrial | None:
        """Tries the control. Any outcome that may be a fault is from a page that was loaded for it."""
        self._discounts_idling = mode.discounts_idling
        self._guard.reach = mode.reach
        self._guard.known_reads = known_reads
        if mode.is_quick and await self._looks_as_loaded(path):
            trial = await self._follow(path, visit, is_patient=False)
            if trial and not (trial.is_doubtful or mode.is_touched(trial.changed)):
                return trial
        trial = await self._load_and_follow(path, visit)
        if trial and trial.errors and mode.reach is not Reach.WRITES:
            # An error counts only if it repeats.
            trial = await self._load_and_follow(path, visit)
        if trial and mode.is_touched(trial.changed):
            trial.is_doubtful = True
        if trial and mode.takes_pictures and (trial.is_doubtful or not mode.is_quick):
            trial.picture = await self._tab.picture()
        return trial

    async def _looks_as_loaded(self, path: ControlPath) -> bool:
        """Closes what the last control opened, and returns whether that undid all that can be seen of it."""
        tab = self._tab
        if self._loaded[:2] != (path.route, path.view) or self._guard.needs or not tab.is_in_app:
            return False
        if await tab.call("state") != self._loaded[2]:
            async with self._clock.timeout(RESPONSE_TIMEOUT):
                await tab.page.keyboard.press("Escape")
            await tab.settle(0.1)
        return bool(await tab.call("state") == self._loaded[2])

    async def _load_and_follow(self, path: ControlPath, visit: PageVisit) -> ControlTrial | None:
        tab = self._tab
        await tab.show_as(path.view)
        await self._guard.load_anew(path.route)
        async with self._clock.timeout(RESPONSE_TIMEOUT):
            await tab.page.mouse.move(-1, -1)
        await tab.settle()
        self.is_elsewhere = normalized_path(tab.route) != normalized_path(visit.final_route)
        self._loaded = (path.route, path.view, await tab.call("state"))
        return None if self.is_elsewhere else await self._follow(path, visit, is_patient=True)

    async def _follow(self, path: ControlPath, visit: PageVisit, is_patient: bool) -> ControlTrial | None:
        trial = None
        for wanted in path.controls:
            found = await self._aim_at(wanted, is_patient)
            if not found:
                return None
            control, before = found
            idle_effects: frozenset[ControlEffect] = frozenset()
            if self._discounts_idling and wanted is path.controls[-1]:
                await self._tab.settle(_PATIENCE)
                later = await self._tab.layout(scrolls=False)
                idle_effects = frozenset(LayoutChange(before, later, control, visit.restless).effects())
                before = later
            try:
                trial = await self._use(control, before, visit, is_patient)
            except TimeoutError:
                raise _PageHangs from None
            trial.effects -= idle_effects
            if trial.was_held:
                break
        return trial

    async def _aim_at(self, wanted: Control, is_patient: bool) -> tuple[Control, PageLayout] | None:
        """Puts the pointer and the focus on the control, so that what those do is not taken for its effect."""
        tab = self._tab
        deadline = self._clock.monotonic() + min(tab.timeout, _MAX_LOADING_TIME)
        while not (control := find_again(wanted, await tab.controls())):
            if self._clock.monotonic() >= deadline or not is_patient:
                return None
            await tab.settle(0.5)
        await self._guard.arm()
        if not (point := await tab.call("aim", control.key)):
            return None
        async with self._clock.timeout(RESPONSE_TIMEOUT):
            await tab.page.mouse.move(*point)
        await tab.settle(0.1)
        before = await tab.layout(scrolls=False)
        return find_again(control, before.controls) or control, before

    async def _use(self, control: Control, before: PageLayout, visit: PageVisit, is_patient: bool) -> ControlTrial:
        tab = self._tab
        route = tab.route
        tab.traffic.forget()
        tab.traffic.after_step = True
        tab.has_opened_something = False
        # A page may fetch ahead for what the pointer is on.
        self._guard.read = False
        typed = await self._act(control)
        effects: frozenset[ControlEffect] = frozenset()
        of_first_try = effects
        for look in range(3 if is_patient else 1):
            if look == 2:
                if effects and not (effects == {ControlEffect.TOGGLES} and await self._is_renamed(control)):
                    break
                # The page's scripts may not have been ready, or the control itself may now ask “Sure?”.
                of_first_try = effects
                await self._act(control)
            await tab.settle(_PATIENCE if look == 1 else QUIET_PERIOD)
            if needs := self._guard.needs:
                return ControlTrial(frozenset((ControlEffect.WRITES,)), needs=needs, is_doubtful=False)
            if not tab.is_in_app and tab.app.owns(tab.traffic.document_url) and not self._guard.called_out:
                error = Finding(Rule.ERROR_PAGE, "The page that it leads to could not be opened.", is_server_error=True)
                return ControlTrial(frozenset((ControlEffect.NAVIGATES,)), errors=[error])
            if not tab.is_in_app:
                return ControlTrial(frozenset((ControlEffect.NAVIGATES, ControlEffect.CALLS_OUT)), is_doubtful=False)
            change = LayoutChange(before, await tab.layout(scrolls=False), control, visit.restless)
            effects = of_first_try | await self._effects(change, route, typed)
            if effects & PLAIN_EFFECTS and (not typed or effects & {ControlEffect.ECHOES, ControlEffect.HIDES}):
                break
        has_left = ControlEffect.NAVIGATES in effects
        trial = ControlTrial(
            effects,
            change.shown,
            await self._errors(effects, visit),
            () if has_left else change.changed_pieces(),
            () if has_left else change.revealed(),
            typed[0] if typed else "",
            has_gone=not any((each.key, each.name) == (control.key, control.name) for each in change.after.controls),
            scroll=change.after.scroll,
            spot=None if has_left else control.box,
        )
        return replace(trial, is_doubtful=self._guard.reach is Reach.WRITES or not plainly_works(trial))

    async def _is_renamed(self, control: Control) -> bool:
        return any(each.key == control.key and each.name != control.name for each in await self._tab.controls())

    async def _act(self, control: Control) -> tuple[str, bool] | None:
        """Uses the control. Returns what was typed, and whether into a search field."""
        tab = self._tab
        field = await tab.call("fill", control.use, _WORD)
        async with self._clock.timeout(RESPONSE_TIMEOUT):
            if field:
                await tab.page.keyboard.insert_text(field["text"][:-1])
                await tab.page.keyboard.type(field["text"][-1])
                await tab.settle(0.1)
            if control.use == "type":
                await tab.page.keyboard.press("Enter")
            elif control.use != "select" and (point := await tab.call("aim")):
                await tab.page.mouse.click(*point)
        return (field["text"], field["is_search"]) if field else None

    async def _effects(
        self, change: LayoutChange, route: str, typed: tuple[str, bool] | None
    ) -> frozenset[ControlEffect]:
        word, is_search = typed or ("", False)
        happened = {
            ControlEffect.NAVIGATES: normalized_path(self._tab.route) != normalized_path(route),
            ControlEffect.TOGGLES: self._tab.route != route,
            ControlEffect.OPENS: self._tab.has_opened_something,
            ControlEffect.REFUSES: await self._tab.call("refused"),
            ControlEffect.WRITES: self._guard.wrote,
            ControlEffect.CALLS_OUT: self._guard.called_out,
            ControlEffect.ECHOES: bool(word) and not is_search and change.echoes(word),
            ControlEffect.FINDS: is_search and change.keeps(word),
        }
        return frozenset((*change.effects(), *(effect for effect, did in happened.items() if did)))

    async def _errors(self, effects: frozenset[ControlEffect], visit: PageVisit) -> list[Finding]:
        """Returns the faults that the page did not have before its control was used."""
        tab = self._tab
        if not (effects & PLAIN_EFFECTS or tab.traffic.exceptions or tab.traffic.failures):
            return []
        deadline = self._clock.monotonic() + min(tab.timeout, _MAX_LOADING_TIME)
        known = {(finding.rule, finding.subject) for finding in visit.findings}
        while True:
            snapshot = await tab.snapshot()
            found = (*await tab.content_faults(snapshot), *tab.request_faults(snapshot))
            new = (each for each in found if (each.rule, each.subject) not in known)
            # A picture from another host is missing because a trial reaches none.
            own = (each for each in new if each.rule is not Rule.IMAGE or each.subject.startswith("/"))
            errors = [replace(each, boxes=()) for each in own]
            if (
                not any(each.rule in (Rule.BLANK, Rule.LOADING) for each in errors)
                or self._clock.monotonic() >= deadline
            ):
                return errors
            await tab.settle(1)
