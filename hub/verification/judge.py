"""Has the runner judge a turn's saved work, and posts the verdict together with the turn's result."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from hub.core.clock import Clock
from hub.core.errors import InputError
from hub.core.markup import storable
from hub.core.redaction import Redactor
from hub.delivery.outbox import Outbox
from hub.proof.checks import FILE_NAME, Proof
from hub.proof.report import Report, Verdict, gate_result
from hub.runners.errors import RunnerError
from hub.runners.protocol import Runner
from hub.runners.verification import VerifyRequest
from hub.sessions.checkouts import as_checkout
from hub.sessions.message import message_key
from hub.sessions.run import TurnRun
from hub.store.models import CheckoutRow, Judgement
from hub.verification.tampering import touched_tests
from hub.verification.terms import Terms
from hub.verification.wording import listing, report_json, verdict_reply


@dataclass
class Case:
    """One piece of work before the gate."""

    proof: Proof
    terms_of: CheckoutRow
    """Gives the base commit and what was accepted: the turn's own checkout, or its campaign's."""
    heading: str = ""
    remarks: list[str] = field(default_factory=list)
    proposed_proof: str | None = None


class Judge:
    def __init__(self, runner: Runner, terms: Terms, outbox: Outbox, redactor: Redactor, clock: Clock) -> None:
        self._runner, self._terms, self._outbox, self._redactor, self._clock = runner, terms, outbox, redactor, clock

    async def case_for(self, run: TurnRun, trusted_file: str | None) -> Case:
        """For a conversation's work. A changed proof.toml may add to the trusted one, and needs consent for more."""
        checkout = run.session.checkout
        proof = await self._terms.parse(trusted_file) if trusted_file else Proof()
        case = Case(proof, checkout)
        own_file = await self._terms.own_file(checkout, run.snapshot.commit if run.snapshot else None)
        if own_file != trusted_file:
            try:
                own = await self._terms.parse(own_file) if own_file else None
            except InputError:
                own = None
            if own and trusted_file and (proof.has_app or not own.routes):
                case.proof = proof.extended(own)
            case.proposed_proof = own_file if own else None
            case.remarks.append(_proof_remark(trusted_file, own_file, own))
        case.proof = await self._terms.with_additions(case.proof, checkout.id)
        return case

    async def examine(
        self, run: TurnRun, case: Case, browser: bool = True, commands: bool = True, compare: bool = True
    ) -> Report:
        checkout = replace(as_checkout(run.session.checkout), base_commit=case.terms_of.base_commit)
        try:
            if run.session.checkout.branch and not run.snapshot:
                return _could_not_run("The work could not be saved, so there is no tree to judge.")
            accepted = tuple((await self._terms.stored(case.terms_of.id)).accepted)
            commit = run.snapshot.commit if run.snapshot else None
            report = await self._runner.verify(
                VerifyRequest(checkout, case.proof, commit, compare, browser, commands, accepted)
            )
        except RunnerError as error:
            return _could_not_run(str(error))
        return self._masked(report)

    async def post(self, run: TurnRun, case: Case, report: Report, instead_of_answer: bool = False) -> Judgement:
        """Nothing is stored or shown unless the turn's result commits."""
        turn, snapshot = run.turn, run.snapshot
        touched = await self._touched(run, case, snapshot.changed) if snapshot else []
        judgement = Judgement(
            id=secrets.token_hex(6),
            checkout=case.terms_of.id,
            turn=turn.id,
            address=turn.address,
            key=message_key(turn.key) if instead_of_answer else f"verdict:{turn.key}",
            heading=case.heading,
            verdict=report.verdict,
            commit=snapshot.commit if snapshot else None,
            tree=snapshot.tree if snapshot else report.tree,
            report=report_json(report),
            remarks=[*case.remarks, *([f"⚠️ Changed tests or their scripts: {listing(touched)}."] if touched else [])],
            proposed_proof=case.proposed_proof,
            at=self._clock.now(),
        )

        async def write() -> None:
            if not run.stopped_as:
                await judgement.save()
                await self.show(judgement, turn.reply_to)

        run.on_commit.append(write)
        return judgement

    async def show(self, judgement: Judgement, reply_to: str | None = None) -> None:
        await self._outbox.put(judgement.key, judgement.address, verdict_reply(judgement), reply_to)

    async def _touched(self, run: TurnRun, case: Case, changed: Sequence[str]) -> list[str]:
        try:
            return await touched_tests(self._runner, as_checkout(case.terms_of), case.proof, changed)
        except RunnerError as error:
            case.remarks.append(f"⚠️ The hub could not tell whether tests were changed. {error}")
            return []

    def _masked(self, report: Report) -> Report:
        """Before any of it is shortened, which could cut a secret in half."""

        def mask(text: str) -> str:
            return self._redactor.mask(storable(text))

        checks = tuple(replace(result, name=mask(result.name), detail=mask(result.detail)) for result in report.checks)
        return replace(
            report, checks=checks, console=tuple(map(mask, report.console)), notes=tuple(map(mask, report.notes))
        )


def _could_not_run(why: str) -> Report:
    return Report(Verdict.BLOCKED, checks=(gate_result("the gate", Verdict.BLOCKED, why),))


def _proof_remark(trusted_file: str | None, own_file: str | None, own: Proof | None) -> str:
    if not own:
        fate = "was changed and cannot be read" if own_file else "was removed"
        return f"⚠️ `{FILE_NAME}` {fate}." + (" The earlier one was used." if trusted_file else "")
    if trusted_file:
        return f"⚠️ `{FILE_NAME}` was changed. The earlier checks still applied; accepting makes the new file count."
    return f"⚠️ The agent wrote a `{FILE_NAME}`. It counts on this branch once a person accepts it."
