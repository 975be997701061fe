"""Runs the part of the gate that needs a browser."""

import asyncio
from contextlib import AsyncExitStack

from playwright.async_api import Browser

from hub.proof.app_inspection import inspect_pages, page_specs_for, running_app
from hub.proof.browser import open_browser
from hub.proof.comparison.comparer import AppComparer
from hub.proof.comparison.data_files import DataFiles
from hub.proof.comparison.session import AppSession
from hub.proof.destination import DestinationRules
from hub.proof.errors import GateStopped
from hub.proof.outside_servers import find_outside_servers
from hub.proof.page_inspection import PageObservation
from hub.proof.pictures import ScreenshotStore
from hub.proof.recorder import AppObservations, ResultRecorder
from hub.proof.recordings import write_recording
from hub.proof.refused_commands import FailedCommand, hosts_complained_of
from hub.proof.refused_pages import ServerRefusals, server_error_statuses
from hub.proof.report import Recording
from hub.proof.results import ResultCollector
from hub.proof.run import GateRun
from hub.proof.servers import RunContext


class PageChecker:
    """The page checker inspects the app's pages in a browser, compares them with the base's, and records results."""

    def __init__(
        self, gate_run: GateRun, collector: ResultCollector, browser: Browser | None, stack: AsyncExitStack
    ) -> None:
        """Starts the browser now, so that it starts while the app does. The browser ends when `stack` is closed."""
        self._gate_run = gate_run
        self._proof = gate_run.proof
        self._collector = collector
        self._specs = page_specs_for(gate_run.proof)
        self._screenshots = ScreenshotStore(gate_run.evidence)
        self._observed: AppObservations | None = None
        self._data = DataFiles(gate_run.shell.folder) if gate_run.base and gate_run.proof.app.start else None
        self._comparer: AppComparer | None = None
        self._browser_task = asyncio.create_task(self._open_browser(browser, stack))
        stack.push_async_callback(self._cancel_opening)

    async def note_data(self) -> None:
        """Call it after the set-up, before the app starts."""
        if self._data:
            await asyncio.to_thread(self._data.note)

    async def inspect_work(self, context: RunContext, url: str) -> None:
        """Inspects the pages of the judged tree while its app is running."""
        try:
            observed = await self._inspect_app(context, url)
        except GateStopped as error:
            self._collector.put(error.result)
            return
        self._observed = observed
        await asyncio.to_thread(self._save_recordings, observed.observations)
        if not self._proof.app.url:
            ports = observed.destination_rules.ports
            outside = find_outside_servers(self._proof, observed.observations, ports, not context.shell.refusals)
            for result in await asyncio.to_thread(list, outside):
                self._collector.add(result)
        for name, output in context.outputs.items():
            self._collector.console += (f"{name}: {line}" for line in output.tail().splitlines())

    async def try_held_controls(self, context: RunContext) -> None:
        """Tries the controls that call the app's servers. Call it last, once the app has stopped."""
        if self._comparer:
            await self._comparer.try_held_controls(context)

    async def judge(self) -> None:
        """Compares the pages with the base's, and records the results for the judged tree.

        Call it after the judged tree has been torn down, so that the base cannot share its database by accident.
        """
        if not (observed := self._observed):
            return
        if self._gate_run.base and not self._comparer:
            self._collector.notes.append(
                "An app at a `url` cannot be shown at the base commit, so nothing was compared."
            )
        looks = await self._comparer.compare_with_base(observed.observations) if self._comparer else {}
        within_reach = self._comparer.within_reach if self._comparer else {}
        recorder = ResultRecorder(self._proof, self._screenshots, self._collector, observed, looks, within_reach)
        await asyncio.to_thread(recorder.record)
        if self._comparer:
            base_lacked = {host for pages in looks.values() for page in pages for host in page.refused_hosts}
            lacked = tuple(host for host in observed.server_refusals.complained_of if host not in base_lacked)
            await asyncio.to_thread(self._comparer.record, self._screenshots, lacked)
        self._collector.pictures += self._screenshots.pictures

    async def browser(self) -> Browser:
        return await self._browser_task

    def _save_recordings(self, observations: list[PageObservation]) -> None:
        for observation in observations:
            if observation.frames:
                file = self._gate_run.evidence / f"steps-{len(self._collector.recordings) + 1:02}.gif"
                write_recording(observation.frames, file)
                spec = observation.spec
                self._collector.recordings.append(Recording(spec.checks[0].id, spec.route, str(file)))

    async def _open_browser(self, given: Browser | None, stack: AsyncExitStack) -> Browser:
        gate_run = self._gate_run
        if given:
            return given
        return await stack.enter_async_context(
            open_browser(gate_run.shell, gate_run.scratch / "browser", gate_run.chromium)
        )

    async def _cancel_opening(self) -> None:
        self._browser_task.cancel()
        await asyncio.gather(self._browser_task, return_exceptions=True)

    async def _inspect_app(self, context: RunContext, url: str) -> AppObservations:
        proof = self._proof
        app = await running_app(await self._browser_task, url, proof, context)
        session = await AppSession.begin(app, proof, context.shell.env)
        if self._data:
            self._comparer = AppComparer(self._gate_run, self._collector, app.browser, self._data)
        observations = await inspect_pages(session.app, [spec for spec in self._specs if not spec.steps])
        with_steps = [spec for spec in self._specs if spec.steps]
        if self._comparer:
            # Steps may change the app's data, and the base's would then differ.
            await self._comparer.explore(session, context, observations)
            if with_steps:
                await session.renew(session.app, is_required=True)
        observations += await inspect_pages(session.app, with_steps)
        ports = {*app.ports, *(await context.listeners()).ports}
        rules = DestinationRules(proof, url, ports, session.app.sign_in_left_its_page)
        return AppObservations(observations, rules, _server_refusals(context, observations))


def _server_refusals(context: RunContext, observations: list[PageObservation]) -> ServerRefusals:
    """Returns the hosts that were refused since the first server started, and that no page asked for."""
    refusals = context.shell.refusals
    if not (refusals and context.marks):
        return ServerRefusals()
    output = "\n".join(each.text() for each in context.outputs.values())
    of_pages = {host for observation in observations for host in observation.refused.values()}
    services = FailedCommand("", context.shell.env, None, output).services_tried(refusals.closed_ports)
    hosts = tuple(host for host in (*refusals.since(context.marks[0]), *services) if host not in of_pages)
    return ServerRefusals(hosts, hosts_complained_of(output, hosts), any(map(server_error_statuses, observations)))
