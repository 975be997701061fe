"""How a piece of work came about: who asked for what, where, and what the agent says of it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from hub.core.abilities import Links
from hub.core.channel import ChannelError
from hub.core.markup import code_span
from hub.core.redaction import Redactor
from hub.core.turns import Asker, Audience, TurnStatus
from hub.engine.outbox.connection import ChannelConnection
from hub.engine.turns.kinds import LATE_TURN, PROMPT_TURN
from hub.features.campaigns.api import Campaign, Phase, PhaseStatus
from hub.features.verdicts.api import Judgement
from hub.store.models import Turn


@dataclass(frozen=True)
class WorkSummary:
    """The request behind a checkout's work, and the agent's account of it."""

    title: str
    request: str
    who: str
    thread: str
    """Where it was asked for, in Markdown."""
    summary: str
    unproven: Sequence[str] = ()
    """The names of the phases that a person signed off."""


class WorkSummaries:
    """Builds a `WorkSummary` from the campaign or the turns that worked in a checkout."""

    def __init__(self, connections: Mapping[str, ChannelConnection], redactor: Redactor) -> None:
        self._connections = connections
        self._redactor = redactor

    async def of(self, checkout_id: str, asker: Asker) -> WorkSummary:
        thread = await self._thread_link(asker)
        if campaign := await Campaign.get_or_none(checkout_id=checkout_id):
            return await self._of_campaign(campaign, thread)
        turns = await _working_turns(checkout_id)
        prompts = "\n\n".join(turn.prompt.strip() for turn in turns if PROMPT_TURN.matches(turn))
        request = self._redactor.mask(prompts).strip()
        title = request.partition("\n")[0]
        who = turns[0].name if turns else asker.name
        summary = "\n\n".join(turn.answer for turn in turns if turn.answer and turn.status is not TurnStatus.STOPPED)
        return WorkSummary(title, request, who, thread, summary)

    async def _of_campaign(self, campaign: Campaign, thread: str) -> WorkSummary:
        mask = self._redactor.mask
        phases = await Phase.filter(campaign=campaign).order_by("number")
        summary = "\n\n".join(f"{phase.name}: {phase.hand_off.strip()}" for phase in phases)
        unproven = [phase.name for phase in phases if phase.status is PhaseStatus.SIGNED_OFF]
        return WorkSummary(campaign.title, mask(campaign.plan), campaign.asker.name, thread, mask(summary), unproven)

    async def _thread_link(self, asker: Asker) -> str:
        """Returns a link to the asker's thread, or its address if there is none. A private chat is never named."""
        if asker.audience is Audience.PRIVATE:
            return "a private chat"
        connection = self._connections.get(asker.address.channel)
        channel = await connection.channel() if connection and connection.is_up else None
        if isinstance(channel, Links):
            with suppress(ChannelError):
                if url := await channel.link(asker.address):
                    return f"[this thread]({url})"
        return code_span(str(asker.address))


async def _working_turns(checkout_id: str) -> list[Turn]:
    """Returns the turns that got a verdict, as the others only talked. If none got one, it returns them all."""
    kinds = (PROMPT_TURN.name, LATE_TURN.name)
    turns = await Turn.filter(session__checkout_id=checkout_id, kind__in=kinds, attempt__gt=0).order_by("id")
    judged = {judgement.turn for judgement in await Judgement.filter(checkout=checkout_id).only("id", "turn")}
    # A late turn has no request of its own, so its parent counts too.
    judged |= {turn.parent for turn in turns if LATE_TURN.matches(turn) and turn.parent and turn.id in judged}
    return [turn for turn in turns if turn.id in judged] or turns
