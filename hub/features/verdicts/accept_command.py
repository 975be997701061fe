"""The `!accept` command, and the "Accept as intended" button under a verdict."""

from collections.abc import Sequence
from dataclasses import replace

from hub.core.commands import Command
from hub.core.turns import Asker, Role
from hub.core.verbs import refuse_lone_verb
from hub.engine.policy.audit import Audit
from hub.engine.turns.queue import TurnQueue
from hub.features.verdicts.acceptance import acceptable, acceptance_of
from hub.features.verdicts.check_sources import CheckSources
from hub.features.verdicts.extension_points import AcceptanceHandler
from hub.features.verdicts.kinds import VERIFY_TURN
from hub.features.verdicts.models import Judgement
from hub.features.verdicts.posting import VerdictPoster
from hub.features.verdicts.verify_command import last_verdict_at
from hub.features.verdicts.wording import awaits_acceptance, report_of
from hub.store.models import Turn
from hub.store.transactions import atomic


class AcceptCommand:
    """Records that a verdict's findings or its changed proof.toml are intended, and has the work checked again."""

    def __init__(
        self,
        sources: CheckSources,
        poster: VerdictPoster,
        queue: TurnQueue,
        audit: Audit,
        handlers: Sequence[AcceptanceHandler],
    ) -> None:
        self._sources = sources
        self._poster = poster
        self._queue = queue
        self._audit = audit
        self._handlers = handlers

    def command(self) -> Command:
        summary = "Accept the last verdict's findings as intended"
        return Command("accept", summary, self._accept_last, needs=Role.APPROVER)

    @atomic
    async def accept(self, asker: Asker, judgement_id: str) -> str | None:
        judgement = await Judgement.get_or_none(id=judgement_id[:32])
        if judgement and judgement.void:
            return "The work has changed since that verdict. Run `!verify` to get a new one."
        if not (judgement and awaits_acceptance(judgement)):
            return None
        await self._record(asker, judgement)
        await self._poster.show(judgement)
        handled = [await handler(asker, judgement) for handler in self._handlers]
        if not any(handled):
            await self._verify_again(asker, judgement)
        return None

    async def _accept_last(self, asker: Asker, arguments: str) -> str | None:
        refuse_lone_verb("accept", arguments)
        judgement = await last_verdict_at(asker.address)
        if not (judgement.void or awaits_acceptance(judgement)):
            return "The last verdict has nothing to accept."
        return await self.accept(asker, judgement.id)

    async def _record(self, asker: Asker, judgement: Judgement) -> None:
        findings = acceptable(report_of(judgement))
        terms = await self._sources.stored(judgement.checkout)
        await self._sources.update(
            judgement.checkout,
            accepted=[*terms.accepted, *(acceptance_of(finding, judgement.tree) for finding in findings)],
            proof_file=judgement.proposed_proof or terms.proof_file,
        )
        await self._audit.record(
            "accepted as intended",
            by=asker.name,
            account=f"{asker.address.channel}:{asker.user}",
            checkout=judgement.checkout,
            tree=judgement.tree,
            findings="; ".join(finding.name for finding in findings),
            proof_file=judgement.proposed_proof or "",
        )
        judgement.accepted_by = asker.name
        await judgement.save()

    async def _verify_again(self, asker: Asker, judgement: Judgement) -> None:
        """The new turn looks at the same routes or URL as the accepted one, and keeps its origin and trust."""
        turn = await Turn.get(id=judgement.turn).select_related("session")
        new_asker = replace(
            turn.asker,
            key=asker.key,
            person=asker.person,
            user=asker.user,
            name=asker.name,
            reply_to=asker.reply_to or turn.asker.reply_to,
        )
        await self._queue.submit(turn.session, new_asker, "!verify", work=VERIFY_TURN.of(VERIFY_TURN.payload(turn)))
