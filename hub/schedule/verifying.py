"""A verification of the present base, or of a page that is already served, posted only if its verdict is news."""

from urllib.parse import urlsplit, urlunsplit

from hub.core.turns import TurnStatus
from hub.proof.checks import Proof
from hub.proof.report import Verdict
from hub.road import Road
from hub.schedule.engine.runs import Runs
from hub.sessions.outcome import Outcome
from hub.sessions.run import TurnRun
from hub.settings.tables import validate_table
from hub.store.models import Turn
from hub.verification.commands import VERIFY
from hub.verification.judge import Case, Judge
from hub.verification.review import outcome_of

CHECK = "check"
"""The kind of such a turn. Its data is a verification's, or a `page`; `silent_on` lists what is no news."""


def verdict_of(ended: Turn | Outcome) -> Verdict | None:
    """None if it ended before there was one."""
    if ended.status is TurnStatus.COMPLETED:
        return Verdict.PASSED
    return Verdict(ended.reason) if ended.reason in list(Verdict) else None


def proof_of_page(url: str) -> Proof:
    parts = urlsplit(url)
    route = urlunsplit(("", "", parts.path or "/", parts.query, parts.fragment))
    return validate_table(Proof, {"app": {"url": f"{parts.scheme}://{parts.netloc}", "routes": [route]}}, "The page")


class Checks:
    def __init__(self, road: Road, runs: Runs, judge: Judge) -> None:
        self._road, self._runs, self._judge = road, runs, judge
        road.plugs.performers[CHECK] = self._perform

    async def _perform(self, run: TurnRun) -> Outcome:
        await self._runs.catch_up(run)
        await self._road.prompter.prepare(run)
        self._runs.deadlines.awake(run)
        earlier, page = len(run.on_commit), run.turn.data.get("page")
        outcome = await (self._inspect(run, page) if page else self._road.plugs.performers[VERIFY](run))
        if verdict_of(outcome) in run.turn.data["silent_on"]:
            del run.on_commit[earlier:]
            run.message.withhold()
        return outcome

    async def _inspect(self, run: TurnRun, url: str) -> Outcome:
        await self._road.prompter.save(run)
        case = Case(proof_of_page(url), run.session.checkout, run.turn.data["heading"])
        report = await self._judge.examine(run, case, compare=False)
        await self._judge.post(run, case, report, instead_of_answer=True)
        return outcome_of(report.verdict)
