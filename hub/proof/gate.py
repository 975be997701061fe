"""One run of the gate, from set-up to report."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

from hub.proof.document import write_document
from hub.proof.errors import Stopped
from hub.proof.report import Report, Verdict, gate_result, overall
from hub.proof.results import Results
from hub.proof.run import GateRun
from hub.proof.servers import Stage, serving, staged

if TYPE_CHECKING:
    from playwright.async_api import Browser

_MOST_CONSOLE_LINES = 300
_MOST_NAMED_FILES = 3


async def run_gate(job: GateRun, browser: "Browser | None" = None) -> Report:
    """Starts a browser of its own if it needs one and is given none."""
    return await _Run(job, browser).report()


class _Run:
    def __init__(self, job: GateRun, browser: "Browser | None") -> None:
        self._proof = job.proof
        self._browser = browser
        typed_in = job.proof.sign_in.variables if job.proof.sign_in else []
        secrets = (*job.shell.secrets, *(job.shell.env.get(name, "") for name in typed_in))
        self._job = replace(job, shell=replace(job.shell, secrets=secrets))
        self._ledger = Results(job.accepted)
        self._has_pages = job.browser and bool(job.proof.routes)
        self._commands = [check for check in job.proof.checks if check.run and job.commands]

    async def report(self) -> Report:
        if excess := self._proof.excess:
            self._ledger.add(gate_result("limits", Verdict.BLOCKED, f"With all that was added to it, {excess}"))
            return await asyncio.to_thread(self._written)
        if self._job.unseen:
            self._ledger.add(gate_result("pages", Verdict.UNKNOWN, _no_page_opened(self._job.unseen)))
        if self._has_pages and not self._proof.has_app:
            advice = "There are pages to look at, but no app. Add `start` under [app] in proof.toml."
            self._ledger.add(gate_result("the app", Verdict.UNKNOWN, advice))
            self._has_pages = False
        if self._has_pages or self._commands:
            try:
                with self._job.shell.redactor.in_use():
                    await self._judge()
            except Stopped as stop:
                # Nothing was seen, so there is nothing that a person could have accepted.
                self._ledger.results[stop.result.id] = stop.result
        elif not self._ledger.results:
            advice = "There is nothing to judge by. Give proof.toml an [app] with a route, or a `run` check."
            self._ledger.add(gate_result("checks", Verdict.UNKNOWN, advice))
        return await asyncio.to_thread(self._written)

    async def _judge(self) -> None:
        async with AsyncExitStack() as stack:
            pages = None
            if self._has_pages:
                # Playwright and Pillow would be half the cost of a run that has only commands.
                from hub.proof.pages import Pages

                pages = Pages(self._job, self._ledger, self._browser, stack)
            records = self._job.records or self._job.scratch
            async with staged(self._proof, self._job.shell, records, self._ledger.notes) as stage:
                if self._proof.app.setup:
                    await self._job.set_up(self._proof.app.setup, stage.shell, self._proof.app.setup_timeout)
                async with serving(self._proof, stage) as url:
                    if pages and url:
                        await pages.look(stage, url)
                    await self._run_commands(stage)
            if pages and url:
                await pages.judge()

    async def _run_commands(self, stage: Stage) -> None:
        for check in self._commands:
            assert check.run
            # The shell alone would report only on the last line.
            script = f"set -e; {check.run}" if "\n" in check.run.strip() else check.run
            try:
                ran = await stage.shell.run(script, check.timeout or self._proof.app.run_timeout, check.dir)
            except Stopped as stop:
                self._ledger.add_check(check, Verdict.FAILED, str(stop))
                continue
            detail = f"`{check.run}` {ran.problem}.\n{ran.output.tail()}" if ran.problem else "It exited with code 0."
            self._ledger.add_check(check, Verdict.FAILED if ran.problem else Verdict.PASSED, detail.strip())

    def _written(self) -> Report:
        job = self._job
        ledger = self._ledger
        mask = job.shell.redactor.mask
        url = self._proof.app.url if self._has_pages else None
        if url:
            ledger.notes.append(f"The pages came from {url}, which this run did not start. No tree is named.")
        results = sorted(ledger.results.values(), key=lambda result: result.verdict is Verdict.PASSED)
        report = Report(
            overall(results),
            None if url else job.tree,
            tuple(replace(result, name=mask(result.name), detail=mask(result.detail)) for result in results),
            tuple(dict.fromkeys(ledger.routes)),
            tuple(replace(picture, caption=mask(picture.caption)) for picture in ledger.pictures),
            tuple(map(mask, list(dict.fromkeys(ledger.console))[-_MOST_CONSOLE_LINES:])),
            tuple(map(mask, (*job.notes, *ledger.notes))),
            url=url and mask(url),
        )
        return replace(report, html=str(write_document(report, job.evidence)))


def _no_page_opened(files: tuple[str, ...]) -> str:
    more = f" and {len(files) - _MOST_NAMED_FILES} more" if len(files) > _MOST_NAMED_FILES else ""
    return (
        f"No page was opened, so nothing has judged {', '.join(files[:_MOST_NAMED_FILES])}{more}. "
        "Give `start` and `routes` under [app] in proof.toml. If the `run` checks test the pages, set `ui = []` there."
    )
