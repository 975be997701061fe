"""One run of the gate, from set-up to report."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from playwright.async_api import Browser

from hub.core.redaction import Redactor, secrets_among
from hub.proof.browser import open_browser
from hub.proof.checks import Proof
from hub.proof.document import write_document
from hub.proof.errors import Stopped
from hub.proof.pictures import Album
from hub.proof.report import Report, Verdict, gate_result, overall
from hub.proof.results import Ledger
from hub.proof.servers import Stage, serving, set_up, staged
from hub.proof.shell import Shell
from hub.proof.tour import errands_for, sign_in_secrets, signed_in, tour
from hub.proof.visit import Errand, Sighting, Site

_MOST_CONSOLE_LINES = 300

SetUp = Callable[[str, Shell, float], Awaitable[None]]


@dataclass(frozen=True)
class Job:
    proof: Proof
    shell: Shell
    """In the tree to judge."""
    evidence: Path
    """An existing folder, for the pictures and the report."""
    scratch: Path
    """An existing folder, for the browser's files."""
    base: Shell | None = None
    """In the tree to compare it with."""
    tree: str | None = None
    chromium: Path | None = None
    browser: bool = True
    commands: bool = True
    accepted: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    set_up: SetUp = set_up


async def run_gate(job: Job, browser: Browser | None = None) -> Report:
    """Starts a browser of its own if it needs one and is given none."""
    return await _Run(job, browser).report()


class _Run:
    def __init__(self, job: Job, browser: Browser | None) -> None:
        self._job, self._proof, self._browser = job, job.proof, browser
        self._album = Album(job.evidence)
        self._ledger = Ledger(job.proof, self._album, job.accepted)
        self._errands = errands_for(job.proof) if job.browser else []
        self._commands = [check for check in job.proof.checks if check.run and job.commands]

    async def report(self) -> Report:
        if self._errands and not self._proof.has_app:
            cure = "There are pages to look at, but no app. Add `start` or `url` under [app] in proof.toml."
            self._ledger.add(gate_result("the app", Verdict.UNKNOWN, cure))
            self._errands = []
        if self._errands or self._commands:
            try:
                await self._judge()
            except Stopped as stop:
                # Nothing was seen, so there is nothing that a person could have accepted.
                self._ledger.results[stop.result.id] = stop.result
        elif not self._ledger.results:
            cure = "There is nothing to judge by. Give proof.toml an [app] with a route, or a `run` check."
            self._ledger.add(gate_result("checks", Verdict.UNKNOWN, cure))
        return await asyncio.to_thread(self._written)

    async def _judge(self) -> None:
        async with AsyncExitStack() as stack:
            # The browser starts while the app does.
            opening = asyncio.create_task(self._open(stack))
            stack.push_async_callback(_abandon, opening)
            async with staged(self._proof, self._job.shell, self._ledger.notes) as stage:
                if self._proof.app.setup:
                    await self._job.set_up(self._proof.app.setup, stage.shell, self._proof.app.setup_timeout)
                async with serving(self._proof, stage) as url:
                    sightings = await self._look(opening, stage, url)
                    await self._run_commands(stage)
            if sightings and url:
                before = await self._look_at_base(await opening)
                await asyncio.to_thread(self._ledger.add_sightings, sightings, before, url)

    async def _open(self, stack: AsyncExitStack) -> Browser | None:
        if self._browser or not self._errands:
            return self._browser
        job = self._job
        return await stack.enter_async_context(open_browser(job.shell, job.scratch / "browser", job.chromium))

    async def _look(self, opening: Awaitable[Browser | None], stage: Stage, url: str | None) -> list[Sighting]:
        try:
            browser = await opening
            sightings = await self._tour(browser, stage, url, self._errands) if browser and url else []
        except Stopped as stop:
            self._ledger.results[stop.result.id] = stop.result
            return []
        if not self._proof.app.url:
            self._ledger.note_strangers(sightings, stage.ports.values())
        for name, output in stage.outputs.items():
            self._ledger.console += (f"{name}: {line}" for line in output.tail().splitlines())
        return sightings

    async def _tour(self, browser: Browser, stage: Stage, url: str, errands: list[Errand]) -> list[Sighting]:
        site = Site(browser, url, stage.shell.clock, self._proof.waivers)
        return await tour(await signed_in(site, self._proof, stage.shell.env), errands)

    async def _run_commands(self, stage: Stage) -> None:
        for check in self._commands:
            assert check.run
            try:
                ran = await stage.shell.run(check.run, check.timeout or self._proof.app.run_timeout, check.dir)
            except Stopped as stop:
                self._ledger.add_check(check, False, str(stop))
                continue
            detail = f"`{check.run}` {ran.problem}.\n{ran.output.tail()}" if ran.problem else "It exited with code 0."
            self._ledger.add_check(check, not ran.problem, detail.strip())

    async def _look_at_base(self, browser: Browser | None) -> dict[tuple[str, str], Sighting]:
        """After the judged tree has been torn down, so that the two cannot share a database by accident."""
        proof, base = self._proof, self._job.base
        if not (base and browser):
            return {}
        if not proof.app.start:
            self._ledger.notes.append("An app at a `url` cannot be shown at the base commit, so nothing was compared.")
            return {}
        places = dict.fromkeys((errand.route, errand.viewport) for errand in self._errands if not errand.steps)
        errands = [Errand(route, proof.app.timeout, viewport) for route, viewport in places]
        try:
            async with staged(proof, base, self._ledger.notes) as stage:
                if proof.app.setup:
                    await self._job.set_up(proof.app.setup, stage.shell, proof.app.setup_timeout)
                async with serving(proof, stage) as url:
                    return dict(zip(places, await self._tour(browser, stage, url or "", errands), strict=True))
        except Stopped as stop:
            reason = str(stop).partition("\n")[0]
            self._ledger.notes.append(f"The base commit does not run, so nothing was compared: {reason}")
            return {}

    def _written(self) -> Report:
        job, ledger = self._job, self._ledger
        env = job.shell.env
        mask = Redactor((*job.secrets, *secrets_among(env.items()), *sign_in_secrets(self._proof, env))).mask
        results = sorted(ledger.results.values(), key=lambda result: result.verdict is Verdict.PASSED)
        report = Report(
            overall(results),
            job.tree,
            tuple(replace(result, name=mask(result.name), detail=mask(result.detail)) for result in results),
            tuple(dict.fromkeys(ledger.routes)),
            tuple(replace(picture, caption=mask(picture.caption)) for picture in self._album.pictures),
            tuple(map(mask, list(dict.fromkeys(ledger.console))[-_MOST_CONSOLE_LINES:])),
            tuple(map(mask, (*job.notes, *ledger.notes))),
        )
        return replace(report, html=str(write_document(report, job.evidence)))


async def _abandon(task: asyncio.Task[Browser | None]) -> None:
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)
