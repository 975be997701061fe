"""The agent's tools for looking at its own work. What they show is for the agent, and is no verdict for the thread."""

from collections.abc import Awaitable, Callable

from pydantic import Field

from hub.core.errors import InputError
from hub.engine.mcp.registry import Tool, ToolResult, Tools
from hub.engine.turns.prompter import Prompter
from hub.engine.turns.run import TurnRun
from hub.features.verdicts.attachments import pictures_for_agent
from hub.features.verdicts.judge import Case, Judge
from hub.features.verdicts.review import Review
from hub.features.verdicts.terms import CheckSources, only_routes, widened
from hub.features.verdicts.wording import findings
from hub.proof.checks import DEFAULT_VIEWPORT, FILE_NAME, Proof, parse_proof
from hub.proof.report import Report, Verdict
from hub.settings.fields import Table
from hub.settings.tables import validate_table

CaseSource = Callable[[TurnRun], Awaitable[Case | None]]


class Additions(Table):
    routes: list[str] | None = Field(None, description="The routes that show your change, such as /cart.")
    checks: str | None = Field(None, max_length=50_000, description="[[check]] tables for pages, as in proof.toml.")


class Page(Table):
    route: str = Field(description="A path of the app, such as /cart. Never a whole URL.")
    viewport: str = DEFAULT_VIEWPORT


class Claim(Table):
    reason: str = Field(min_length=1, max_length=2000)


class ProofTools:
    def __init__(self, judge: Judge, terms: CheckSources, review: Review, prompter: Prompter) -> None:
        self._judge = judge
        self._terms = terms
        self._review = review
        self._prompter = prompter
        self.sources: list[CaseSource] = []
        """For turns that are judged by more than their workspace's checks."""

    def register(self, tools: Tools) -> None:
        verify = (
            "Run the hub's checks on your work now, in a real browser, and get the findings and screenshots. "
            "Routes and checks that you give are tried too. Once they pass, they count in every later verdict."
        )
        tools.add(Tool("verify", verify, Additions, self._verify))
        tools.add(Tool("screenshot", "Start the app from your work, and look at one route.", Page, self._screenshot))
        intended = "Say that what the checks report is what the request calls for. A person then decides."
        tools.add(Tool("failure_is_intended", intended, Claim, self._claim))

    async def _case(self, run: TurnRun, needs_app: bool) -> Case:
        await self._prompter.save(run)
        case = await self._find_case(run)
        if needs_app and not (case.proof.has_app or case.obstacle):
            raise InputError(f"{FILE_NAME} starts no app, so there is no page to look at.")
        return case

    async def _find_case(self, run: TurnRun) -> Case:
        for source in self.sources:
            if case := await source(run):
                return case
        if not (trusted := (await self._review.notes(run)).trusted_file):
            raise InputError(
                f"There is no {FILE_NAME} to judge by. One that you write counts once a person accepts it."
            )
        return await self._judge.case_for(run, trusted)

    async def _verify(self, run: TurnRun, additions: Additions) -> ToolResult:
        own_checks = (await self._review.notes(run)).own_checks
        try:
            report = await self._run_checks(run, additions)
        except InputError as error:
            own_checks.record_refusal(self._judge.quoted(str(error)))
            raise
        own_checks.record(report)
        return ToolResult(findings(report), pictures_for_agent(report))

    async def _run_checks(self, run: TurnRun, additions: Additions) -> Report:
        routes = only_routes(additions.routes or ()).routes
        checks = parse_proof(additions.checks or "", "checks").checks
        if any(check.run for check in checks):
            # It would run a command that the policy never saw.
            raise InputError(f"This tool takes no `run` check. Run the command yourself, or add it to {FILE_NAME}.")
        case = await self._case(run, needs_app=bool(routes or checks))
        case.proof = widened(case.proof, routes, checks)
        report = await self._judge.examine(run, case)
        if report.verdict is Verdict.PASSED:
            await self._terms.name(run.session.checkout_id, routes, checks)
        return report

    async def _screenshot(self, run: TurnRun, page: Page) -> ToolResult:
        look = validate_table(Proof, {"check": [page.model_dump()]}, "screenshot")
        case = await self._case(run, needs_app=True)
        app = case.proof.app.model_copy(update={"routes": ()})
        case.proof = case.proof.model_copy(update={"app": app, "checks": look.checks})
        report = await self._judge.examine(run, case, commands=False, compare=False)
        return ToolResult(findings(report), pictures_for_agent(report))

    async def _claim(self, run: TurnRun, claim: Claim) -> str:
        (await self._review.notes(run)).intended = claim.reason
        return "Noted. If the checks still report it when you finish, a person is asked."
