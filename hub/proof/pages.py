"""The browser's part in a run of the gate."""

import asyncio
from contextlib import AsyncExitStack

from playwright.async_api import Browser

from hub.proof.browser import open_browser
from hub.proof.errors import Stopped
from hub.proof.landing import Landing
from hub.proof.outside import find_outside_servers
from hub.proof.pictures import Album
from hub.proof.results import Results
from hub.proof.run import GateRun
from hub.proof.servers import Stage, serving, staged
from hub.proof.sightings import Seen, Sightings
from hub.proof.tour import errands_for, signed_in, tour
from hub.proof.visit import Errand, RunningSite


class Pages:
    def __init__(self, job: GateRun, ledger: Results, browser: Browser | None, stack: AsyncExitStack) -> None:
        """The browser starts now, while the app does, and ends with the stack."""
        self._job = job
        self._proof = job.proof
        self._ledger = ledger
        self._errands = errands_for(job.proof)
        self._album = Album(job.evidence)
        self._seen: Seen | None = None
        self._opening = asyncio.create_task(self._open(browser, stack))
        stack.push_async_callback(self._abandon)

    async def look(self, stage: Stage, url: str) -> None:
        try:
            seen = self._seen = await self._tour(stage, url, self._errands)
        except Stopped as stop:
            self._ledger.results[stop.result.id] = stop.result
            return
        if not self._proof.app.url:
            outside = find_outside_servers(self._proof, seen.sightings, seen.landing.ports)
            for result in await asyncio.to_thread(list, outside):
                self._ledger.add(result)
        for name, output in stage.outputs.items():
            self._ledger.console += (f"{name}: {line}" for line in output.tail().splitlines())

    async def judge(self) -> None:
        """Call it once the judged tree has been torn down, so that the base cannot share its database by accident."""
        if self._seen:
            sightings = Sightings(self._proof, self._album, self._ledger, self._seen, await self._look_at_base())
            await asyncio.to_thread(sightings.record)
            self._ledger.pictures += self._album.pictures

    async def _open(self, given: Browser | None, stack: AsyncExitStack) -> Browser:
        job = self._job
        return given or await stack.enter_async_context(open_browser(job.shell, job.scratch / "browser", job.chromium))

    async def _abandon(self) -> None:
        self._opening.cancel()
        await asyncio.gather(self._opening, return_exceptions=True)

    async def _tour(self, stage: Stage, url: str, errands: list[Errand]) -> Seen:
        site = RunningSite(await self._opening, url, stage.shell.clock, self._proof.waivers)
        site = await signed_in(site, self._proof, stage.shell.env)
        sightings = await tour(site, errands)
        ports = {*stage.ports.values(), *(await stage.listeners()).ports}
        return Seen(sightings, Landing(self._proof, url, ports, site.sign_in_moved_on))

    async def _look_at_base(self) -> Seen | None:
        proof = self._proof
        base = self._job.base
        if not base:
            return None
        if not proof.app.start:
            self._ledger.notes.append("An app at a `url` cannot be shown at the base commit, so nothing was compared.")
            return None
        places = dict.fromkeys((errand.route, errand.viewport) for errand in self._errands if not errand.steps)
        errands = [Errand(route, proof.app.timeout, viewport) for route, viewport in places]
        try:
            async with staged(proof, base, self._job.records or self._job.scratch, self._ledger.notes) as stage:
                if proof.app.setup:
                    await self._job.set_up(proof.app.setup, stage.shell, proof.app.setup_timeout)
                async with serving(proof, stage) as url:
                    return await self._tour(stage, url or "", errands)
        except Stopped as stop:
            reason = str(stop).partition("\n")[0]
            self._ledger.notes.append(f"The base commit does not run, so nothing was compared: {reason}")
            return None
