"""Has the runner judge a turn's saved work, and posts the verdict together with the turn's result."""

import difflib
import secrets
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from hub.core.clock import Clock
from hub.core.errors import InputError
from hub.core.markup import code_block, literal, shorten, storable
from hub.core.messages import Button
from hub.core.redaction import Redactor
from hub.engine.outbox.outbox import Outbox
from hub.engine.turns.checkouts import as_checkout
from hub.engine.turns.message import message_key
from hub.engine.turns.outcome import COMPLETED
from hub.engine.turns.run import TurnRun
from hub.execution.runner.checkouts import Snapshot
from hub.execution.runner.errors import RunnerError
from hub.execution.runner.protocol import Runner
from hub.execution.runner.verification import VerifyRequest
from hub.features.verdicts.acceptance import outgrown
from hub.features.verdicts.models import Judgement
from hub.features.verdicts.tampering import ChangedTests
from hub.features.verdicts.terms import CheckSources, widened
from hub.features.verdicts.wording import listing, report_json, verdict_reply
from hub.proof.checks import FILE_NAME, Proof
from hub.proof.report import Report, Verdict, finding_id, gate_result, overall
from hub.store.blobs import Blobs
from hub.store.models import CheckoutRow

_MOST_DIFF_LINES = 30


@dataclass
class Case:
    """One piece of work before the gate."""

    proof: Proof
    terms_of: CheckoutRow
    """Gives the base commit and what was accepted: the turn's own checkout, or its campaign's."""
    heading: str = ""
    remarks: list[str] = field(default_factory=list)
    proposed_proof: str | None = None
    obstacle: str = ""
    """Why the gate cannot run."""
    is_deployed: bool = False
    """Whether an app that runs elsewhere is to be judged, and not the work."""
    examined: Snapshot | None = None
    """The work as the gate got it. The turn's own snapshot may have moved on since."""

    @property
    def has_trusted_commands(self) -> bool:
        return any(check.run and not check.added for check in self.proof.checks)


class Judge:
    def __init__(
        self,
        runner: Runner,
        terms: CheckSources,
        outbox: Outbox,
        blobs: Blobs,
        redactor: Redactor,
        clock: Clock,
        public_url: str | None,
    ) -> None:
        self._changed_tests = ChangedTests(runner, blobs)
        self._public_url = public_url
        self._runner = runner
        self._terms = terms
        self._outbox = outbox
        self._redactor = redactor
        self._clock = clock
        self.offers: list[Callable[[Judgement], Awaitable[Button | None]]] = []
        """Other features' buttons under a verdict. They are asked inside a transaction."""

    async def case_for(self, run: TurnRun, trusted_file: str | None) -> Case:
        """For a conversation's work. A changed proof.toml may add to the trusted one, and needs consent for more."""
        case = Case(Proof(), run.session.checkout)
        if trusted_file:
            try:
                case.proof = await self._terms.parse(trusted_file)
            except InputError as error:
                case.obstacle = f"{error} Have it fixed, and accept the fixed file."
        await self._take_own_file(run, case, trusted_file)
        case.proof = await self._terms.with_additions(case.proof, case.terms_of.id)
        return case

    async def examine(
        self, run: TurnRun, case: Case, browser: bool = True, commands: bool = True, compare: bool = True
    ) -> Report:
        snapshot = case.examined = run.snapshot
        if case.obstacle:
            return self._could_not_run(case.obstacle)
        if run.session.checkout.branch and not snapshot:
            return self._could_not_run("The work could not be saved, so there is no tree to judge.")
        checkout = replace(as_checkout(run.session.checkout), base_commit=case.terms_of.base_commit)
        request = VerifyRequest(checkout, case.proof, snapshot.commit if snapshot else None, compare, browser, commands)
        try:
            async with run.slot.waiting():
                report = await self._verify(request, case.terms_of.id)
        except RunnerError as error:
            return self._could_not_run(str(error))
        if report.url and not case.is_deployed:
            return _without_proof_from_pages(report)
        if report.verdict is Verdict.PASSED and not (report.routes or case.has_trusted_commands):
            doubt = gate_result("evidence", Verdict.UNKNOWN, "Only commands that the agent added were run.")
            return replace(report, verdict=Verdict.UNKNOWN, checks=(doubt, *report.checks))
        return report

    async def post(self, run: TurnRun, case: Case, report: Report, instead_of_answer: bool = False) -> Judgement:
        """Nothing is stored or shown unless the turn's result commits. In place of an answer, it keeps its notes."""
        turn = run.turn
        snapshot = case.examined or run.snapshot
        touched = await self._touched(run, case, snapshot.changed) if snapshot else []
        tree = snapshot.tree if snapshot else report.tree
        # Pages from a URL say nothing of a tree. A command that failed beside them did run on it.
        if case.is_deployed or (report.url and report.verdict is not Verdict.FAILED):
            tree = None
        judgement = Judgement(
            id=secrets.token_hex(6),
            checkout=case.terms_of.id,
            turn=turn.id,
            address=turn.address,
            key=message_key(turn.key) if instead_of_answer else f"verdict:{turn.key}",
            heading=self._mask(case.heading),
            verdict=report.verdict,
            commit=snapshot.commit if snapshot and not case.is_deployed else None,
            tree=tree,
            report=report_json(report),
            remarks=[*case.remarks, *([f"⚠️ Changed tests or their scripts: {listing(touched)}."] if touched else [])],
            proposed_proof=case.proposed_proof,
            at=self._clock.now(),
        )

        async def write() -> None:
            if not run.stopped_as:
                await judgement.save()
                notes = run.message.final(COMPLETED).footer if instead_of_answer else ""
                await self.show(judgement, turn.reply_to, notes)

        run.on_commit.append(write)
        return judgement

    async def show(self, judgement: Judgement, reply_to: str | None = None, notes: str = "") -> None:
        """`notes` are for the thread alone. The judgement's remarks also go into a pull request."""
        reply = verdict_reply(judgement, self._public_url, notes)
        offered = [button for offer in self.offers if (button := await offer(judgement))]
        reply = replace(reply, buttons=(*reply.buttons, *offered))
        await self._outbox.put(judgement.key, judgement.address, reply, reply_to)

    def quoted(self, text: str) -> str:
        """The agent's words, for a remark."""
        return literal(shorten(self._mask(text), 400))

    async def _take_own_file(self, run: TurnRun, case: Case, trusted_file: str | None) -> None:
        earlier = " The earlier one was used." if trusted_file and not case.obstacle else ""
        try:
            own_file = await self._terms.own_file(case.terms_of, run.snapshot.commit if run.snapshot else None)
            if own_file == trusted_file:
                return
            if not own_file:
                case.remarks.append(f"⚠️ `{FILE_NAME}` was removed.{earlier}")
                return
            own = await self._terms.parse(own_file)
        except (InputError, RunnerError) as error:
            case.remarks.append(f"⚠️ `{FILE_NAME}` was changed, and cannot be read.{earlier} {self.quoted(str(error))}")
            return
        case.proposed_proof = own_file
        if trusted_file:
            case.proof = widened(case.proof, own.app.routes, own.checks)
        lead = "was changed. Its earlier checks still apply until" if trusted_file else "is new. It counts once"
        case.remarks.append(
            f"⚠️ `{FILE_NAME}` {lead} you accept this:\n{await self._difference(trusted_file, own_file)}"
        )

    async def _difference(self, trusted_file: str | None, own_file: str) -> str:
        async def lines(blob: str | None) -> list[str]:
            with suppress(InputError):
                return self._mask(await self._terms.text(blob)).splitlines() if blob else []
            return []

        old = await lines(trusted_file)
        new = await lines(own_file)
        changes = list(difflib.unified_diff(old, new, n=1, lineterm=""))[2:]
        shown = "\n".join("…" if line.startswith("@@") else line[:300] for line in changes[1 : _MOST_DIFF_LINES + 1])
        more = f"\nThere is more. Read `{FILE_NAME}` before you accept." if len(changes) > _MOST_DIFF_LINES + 1 else ""
        return code_block(shown or "Only line endings differ.", "diff") + more

    async def _verify(self, request: VerifyRequest, terms_of: str) -> Report:
        """The gate knows an accepted finding by its id alone, so it runs again without any that now says more."""
        accepted = (await self._terms.stored(terms_of)).accepted
        ids = {each["id"] for each in accepted}
        while True:
            report = self._masked(await self._runner.verify(replace(request, accepted=tuple(sorted(ids)))))
            if not (stale := outgrown(report, accepted) & ids):
                return report
            ids -= stale

    async def _touched(self, run: TurnRun, case: Case, changed: Sequence[str]) -> list[str]:
        try:
            return await self._changed_tests.among(changed, as_checkout(case.terms_of), case.proof)
        except RunnerError as error:
            case.remarks.append(f"⚠️ The hub could not tell whether tests were changed. {self.quoted(str(error))}")
            return []

    def _could_not_run(self, why: str) -> Report:
        return Report(
            Verdict.BLOCKED, checks=(gate_result("The checks could not run", Verdict.BLOCKED, self._mask(why)),)
        )

    def _masked(self, report: Report) -> Report:
        """Before any of it is shortened, which could cut a secret in half."""
        mask = self._mask
        checks = tuple(replace(result, name=mask(result.name), detail=mask(result.detail)) for result in report.checks)
        return replace(
            report, checks=checks, console=tuple(map(mask, report.console)), notes=tuple(map(mask, report.notes))
        )

    def _mask(self, text: str) -> str:
        return self._redactor.mask(storable(text))


def _without_proof_from_pages(report: Report) -> Report:
    """What an app at a `url` shows, good or bad, does not come from the work."""
    advice = "To judge the work's own pages, give `start` in place of `url` in proof.toml."
    checks = [gate_result("pages", Verdict.UNKNOWN, f"The hub did not start that app from this work. {advice}")]
    for result in report.checks:
        if not (result.route or result.id == finding_id("gate", "sign-in")):
            checks.append(result)
        elif result.verdict is not Verdict.PASSED:
            checks.append(replace(result, verdict=Verdict.UNKNOWN))
    return replace(report, verdict=overall(checks), checks=tuple(checks))
