"""`!verify`, and accepting a finding as intended."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from tortoise.queryset import QuerySet

from hub.core.address import Address
from hub.core.commands import Command, Topic
from hub.core.errors import InputError
from hub.core.events import TurnFinished
from hub.core.markup import code_span
from hub.core.messages import File, Reply
from hub.core.turns import Asker, Role
from hub.core.verbs import refuse_lone_verb
from hub.engine.engine import Engine
from hub.engine.turns.outcome import Outcome
from hub.engine.turns.run import TurnRun
from hub.features.verdicts.acceptance import acceptable, acceptance_of
from hub.features.verdicts.judge import Judge
from hub.features.verdicts.models import Judgement
from hub.features.verdicts.review import outcome_of
from hub.features.verdicts.terms import CheckSources, deployed_at, only_routes
from hub.features.verdicts.wording import ACCEPT, awaits_acceptance, report_of
from hub.proof.checks import FILE_NAME
from hub.proof.report import Report, Verdict
from hub.store.models import CheckoutRow, Session, Turn
from hub.store.transactions import atomic

VERIFY = "verify"
"""The kind of a turn that runs the gate. Its data may name `routes`, a `heading`, and a deployed app's `url`."""

AcceptanceTaker = Callable[[Asker, Judgement], Awaitable[bool]]
"""Says that it will have the work judged again itself."""


class VerifyCommands:
    def __init__(self, engine: Engine, judge: Judge, terms: CheckSources) -> None:
        self._engine = engine
        self._judge = judge
        self._terms = terms
        self.takers: list[AcceptanceTaker] = []
        summary = "Run the checks on the work or a pull request, or send the last report"
        engine.commands.add(
            Command("verify", summary, self._verify, "[PR] [ROUTE…] | report", examples=("/cart /items/7", "41")),
            Command("accept", "Accept the last verdict's findings as intended", self._accept_last, needs=Role.APPROVER),
            topic=Topic.WORK,
        )
        engine.commands.add_button(ACCEPT, self._accept)
        engine.turn_extensions.handlers[VERIFY] = self._perform
        engine.events.subscribe(TurnFinished, self._void_outdated)

    async def _verify(self, asker: Asker, arguments: str) -> Reply | None:
        if arguments.lower() == "report":
            return await self._report(asker)
        if "/" not in arguments:
            refuse_lone_verb("verify", arguments, typos=False)
        words = arguments.replace(",", " ").split()
        if any("://" in word for word in words):
            raise InputError("Name routes of the app, such as `!verify /cart`, and not whole URLs.")
        routes = only_routes([word if word.startswith("/") else f"/{word}" for word in words]).routes
        session = await self._engine.sessions.for_conversation(asker)
        await self._engine.queue.submit(
            session, asker, f"!verify {arguments}".strip(), kind=VERIFY, data={"routes": routes}
        )
        return None

    async def _perform(self, run: TurnRun) -> Outcome:
        await self._engine.prompter.prepare(run)
        await self._engine.prompter.save(run)
        run.message.doing("Checking the work")
        trusted = await self._terms.trusted_file(run.session.checkout)
        case = await self._judge.case_for(run, trusted)
        case.heading = run.turn.data.get("heading", "")
        if url := run.turn.data.get("url"):
            case.proof = deployed_at(case.proof, url)
            case.is_deployed = True
            case.remarks.insert(0, f"Looked at {code_span(url)}, and ran no command.")
            report = await self._judge.examine(run, case, commands=False, compare=False)
        elif trusted:
            case.proof = case.proof.extended(only_routes(run.turn.data.get("routes", ())))
            report = await self._judge.examine(run, case)
        else:
            report = Report(Verdict.UNKNOWN)
            if not case.proposed_proof:
                case.remarks.append(f"There is no `{FILE_NAME}` to judge by. `nightdesk verify --init` proposes one.")
        await self._judge.post(run, case, report, instead_of_answer=True)
        return outcome_of(report.verdict)

    async def _last(self, asker: Asker) -> Judgement:
        if not (judgement := await Judgement.filter(address=asker.address).order_by("-at").first()):
            raise InputError("There is no verdict here yet. `!verify` gets one.")
        return judgement

    async def _report(self, asker: Asker) -> Reply:
        if not (blob := report_of(await self._last(asker)).html):
            raise InputError("The gate did not run for the last verdict, so it has no report.")
        html = (await self._engine.blobs.get(blob)).decode(errors="replace")
        masked = await asyncio.to_thread(self._engine.redactor.mask, html)
        return Reply(
            "The last report:", files=(File("report.html", await self._engine.blobs.put(masked.encode()), "text/html"),)
        )

    async def _accept_last(self, asker: Asker, arguments: str) -> str | None:
        refuse_lone_verb("accept", arguments)
        judgement = await self._last(asker)
        if not (judgement.void or awaits_acceptance(judgement)):
            return "The last verdict has nothing to accept."
        return await self._accept(asker, judgement.id)

    @atomic
    async def _accept(self, asker: Asker, judgement_id: str) -> str | None:
        judgement = await Judgement.get_or_none(id=judgement_id[:32])
        if judgement and judgement.void:
            return "The work has changed since that verdict. `!verify` gets a new one."
        if not (judgement and awaits_acceptance(judgement)):
            return None
        meant = acceptable(report_of(judgement))
        stored = await self._terms.stored(judgement.checkout)
        await self._terms.change(
            judgement.checkout,
            accepted=[*stored.accepted, *(acceptance_of(result, judgement.tree) for result in meant)],
            proof_file=judgement.proposed_proof or stored.proof_file,
        )
        await self._engine.audit.record(
            "accepted as intended",
            by=asker.name,
            account=f"{asker.address.channel}:{asker.user}",
            checkout=judgement.checkout,
            tree=judgement.tree,
            findings="; ".join(result.name for result in meant),
            proof_file=judgement.proposed_proof or "",
        )
        judgement.accepted_by = asker.name
        await judgement.save()
        await self._judge.show(judgement)
        if not any([await take(asker, judgement) for take in self.takers]):
            turn = await Turn.get(id=judgement.turn).select_related("session")
            again = replace(turn.asker, key=asker.key, person=asker.person, user=asker.user, name=asker.name)
            again = replace(again, reply_to=asker.reply_to or again.reply_to)
            await self._engine.queue.submit(turn.session, again, "!verify", kind=VERIFY, data=turn.data)
        return None

    async def _void_outdated(self, event: TurnFinished) -> None:
        if not await _any_standing(event.address, event.turn):
            return
        standing = _standing(event.address, event.turn).order_by("-at")
        checkout_id = (await Session.get(id=event.session)).checkout_id
        # The lock is held until the work of a stopped turn has been saved.
        async with self._engine.checkouts.lock(checkout_id):
            checkout = await CheckoutRow.get(id=checkout_id)
            newer = None if checkout.branch else await Judgement.get_or_none(turn=event.turn)
            earlier = standing.filter(checkout=checkout_id, turn__lt=event.turn, tree__isnull=False)
            last = await earlier.first()
            if last and (tree := checkout.tree or (newer and newer.tree)) and tree != last.tree:
                for judgement in await earlier.filter(tree=last.tree):
                    await self._void(judgement.id)

    @atomic
    async def _void(self, judgement_id: str) -> None:
        await Judgement.filter(id=judgement_id).update(void=True)
        await self._judge.show(await Judgement.get(id=judgement_id))


def _standing(address: Address, but_turn: int) -> QuerySet[Judgement]:
    return Judgement.filter(address=address, void=False).exclude(turn=but_turn)


def _any_standing(address: Address, but_turn: int) -> Awaitable[bool]:
    return _standing(address, but_turn).exists()
