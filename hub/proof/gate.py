"""Runs the gate once, from set-up to report."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

from hub.proof.change.changed_tests import uncompared_tests_finding
from hub.proof.change.exports import ChangeExports
from hub.proof.change.failed_starts import base_stops_alike
from hub.proof.change.judging import judge_change
from hub.proof.change.other_trees import OtherTrees
from hub.proof.checks import Check, CheckKind
from hub.proof.errors import GateStopped
from hub.proof.html_report import write_html_report
from hub.proof.kinds.attempt import Attempt
from hub.proof.refusals import unrelated_note
from hub.proof.report import Report, Verdict, gate_result, overall
from hub.proof.results import ResultCollector, flaky_detail
from hub.proof.run import GateRun
from hub.proof.servers import run_context, serving
from hub.proof.tree_runs import BrowserSource, StartedTree

if TYPE_CHECKING:
    from playwright.async_api import Browser

_MAX_CONSOLE_LINES = 300
_MAX_NAMED_FILES = 3


async def run_gate(gate_run: GateRun, browser: "Browser | None" = None) -> Report:
    """Runs the proof and returns the report. It starts a browser if it needs one and is given none."""
    return await _Gate(gate_run, browser).report()


class _Gate:
    def __init__(self, gate_run: GateRun, browser: "Browser | None") -> None:
        self._proof = gate_run.proof
        self._browser = browser
        sign_in_variables = gate_run.proof.sign_in.variables if gate_run.proof.sign_in else []
        secrets = (*gate_run.shell.secrets, *(gate_run.shell.env.get(name, "") for name in sign_in_variables))
        self._gate_run = replace(gate_run, shell=replace(gate_run.shell, secrets=secrets))
        self._collector = ResultCollector(gate_run.accepted)
        self._has_pages = gate_run.browser and bool(gate_run.proof.routes)
        self._commands = [
            check for check in gate_run.proof.checks if check.kind is not CheckKind.PAGE and gate_run.commands
        ]
        self._attempts: dict[str, Attempt] = {}

    async def report(self) -> Report:
        if excess := self._proof.excess:
            self._collector.add(gate_result("limits", Verdict.BLOCKED, f"With all that was added to it, {excess}"))
            return await asyncio.to_thread(self._write_report)
        if self._gate_run.unseen:
            self._collector.add(gate_result("pages", Verdict.UNKNOWN, _no_page_opened(self._gate_run.unseen)))
        if self._has_pages and not self._proof.has_app:
            advice = "There are pages to look at, but no app. Add `start` under [app] in proof.toml."
            self._collector.add(gate_result("the app", Verdict.UNKNOWN, advice))
            self._has_pages = False
        if self._has_pages or self._commands:
            with self._gate_run.shell.redactor.in_use():
                try:
                    await self._run_checks()
                except GateStopped as error:
                    preexisting = await base_stops_alike(self._gate_run, error, self._collector.notes)
                    # Nothing was seen, so there is nothing that a person could have accepted.
                    self._collector.put(replace(error.result, preexisting=preexisting))
        elif not self._collector.results:
            advice = (
                "There is nothing to judge by. Give proof.toml an [app] with a route, or a `run` or `request` check."
            )
            self._collector.add(gate_result("checks", Verdict.UNKNOWN, advice))
        return await asyncio.to_thread(self._write_report)

    async def _run_checks(self) -> None:
        async with AsyncExitStack() as stack:
            pages = None
            if self._has_pages:
                # It is imported here because loading Playwright and Pillow would double the cost of a run with no
                # pages.
                from hub.proof.pages import PageChecker

                pages = PageChecker(self._gate_run, self._collector, self._browser, stack)
            records = self._gate_run.records or self._gate_run.scratch
            async with run_context(self._proof, self._gate_run.shell, records, self._collector.notes) as context:
                if self._proof.app.setup:
                    await self._gate_run.set_up(self._proof.app.setup, context.shell, self._proof.app.setup_timeout)
                if pages:
                    await pages.note_data()
                async with serving(self._proof, context) as url:
                    if pages and url:
                        await pages.inspect_work(context, url)
                    await self._run_commands(StartedTree(self._gate_run, context, url))
                if pages and url:
                    await pages.try_held_controls(context)
            if pages and url:
                await pages.judge()
            if self._gate_run.change:
                await self._judge_change(self._gate_run.change, pages.browser if pages else None)
            elif self._gate_run.lacks_earlier_tests and self._has_passing_trusted_command():
                self._collector.add(uncompared_tests_finding(self._gate_run.tree or ""))

    def _has_passing_trusted_command(self) -> bool:
        return any(check.run and not check.added and self._attempts[check.id].passed for check in self._commands)

    async def _run_commands(self, tree: StartedTree) -> None:
        """Runs the commands and the requests, in the order in which they are written."""
        for check in self._commands:
            attempt = await tree.run(check)
            if _is_worth_retrying(check, attempt) and (await tree.run(check)).passed:
                attempt = replace(attempt, verdict=Verdict.UNKNOWN, detail=flaky_detail(attempt), flaky=True)
            self._attempts[check.id] = attempt
            self._collector.add_attempt(check, attempt)

    async def _judge_change(self, exports: ChangeExports, browser: BrowserSource | None) -> None:
        # An app at a `url` is the same whichever tree is asked about.
        is_external = bool(self._proof.app.url)
        checks = [check for check in self._proof.checks if check.run or check.service or not is_external]
        trees = OtherTrees(self._gate_run, browser, self._collector.notes)
        await judge_change(trees, exports, checks, self._attempts, self._collector)

    def _write_report(self) -> Report:
        gate_run = self._gate_run
        collector = self._collector
        mask = gate_run.shell.redactor.mask
        asks_the_app = self._has_pages or any(check.request and not check.service for check in self._commands)
        url = self._proof.app.url if asks_the_app else None
        if url:
            collector.notes.append(f"The pages came from {url}, which this run did not start. No tree is named.")
        if refusals := gate_run.shell.refusals:
            blocking = {host for result in collector.results.values() for host in result.hosts}
            if others := [host for host in refusals.since() if host not in blocking]:
                collector.notes.append(unrelated_note(others))
        results = sorted(collector.results.values(), key=lambda result: result.verdict is Verdict.PASSED)
        console = list(dict.fromkeys(collector.console))[-_MAX_CONSOLE_LINES:]
        report = Report(
            verdict=overall(results),
            tree=None if url else gate_run.tree,
            checks=tuple(result.masked(mask) for result in results),
            routes=tuple(dict.fromkeys(collector.routes)),
            pictures=tuple(replace(picture, caption=mask(picture.caption)) for picture in collector.pictures),
            console=tuple(map(mask, console)),
            notes=tuple(map(mask, (*gate_run.notes, *collector.notes))),
            url=url and mask(url),
            recordings=tuple(collector.recordings),
            coverage=collector.coverage,
        )
        return replace(report, html=str(write_html_report(report, gate_run.evidence)))


def _is_worth_retrying(check: Check, attempt: Attempt) -> bool:
    """A second run tells a flaky check from a failing one. A request that changes data would not be the same twice."""
    changes_data = check.request and check.method_and_path[0] not in ("GET", "HEAD")
    return attempt.failed and not (attempt.timed_out or changes_data)


def _no_page_opened(files: tuple[str, ...]) -> str:
    more = f" and {len(files) - _MAX_NAMED_FILES} more" if len(files) > _MAX_NAMED_FILES else ""
    return (
        f"No page was opened, so nothing has judged {', '.join(files[:_MAX_NAMED_FILES])}{more}. "
        "Give `start` and `routes` under [app] in proof.toml. If the `run` checks test the pages, set `ui = []` there."
    )
