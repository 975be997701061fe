"""How a piece of work came about: who asked for what, where, and what the agent says of it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from hub.core.abilities import Links
from hub.core.channel import ChannelError
from hub.core.markup import code_span
from hub.core.turns import Asker, Audience, TurnStatus
from hub.engine.engine import Engine
from hub.engine.turns.run import LATE, PROMPT
from hub.features.campaigns.api import Campaign, Phase, PhaseStatus
from hub.features.verdicts.api import Judgement
from hub.store.models import Turn


@dataclass(frozen=True)
class Story:
    title: str
    request: str
    who: str
    thread: str
    """In Markdown."""
    summary: str
    unproven: Sequence[str] = ()
    """Phases that a person signed off."""


async def story_of(engine: Engine, checkout_id: str, asker: Asker) -> Story:
    mask = engine.redactor.mask
    thread = await _thread(engine, asker)
    if campaign := await Campaign.get_or_none(checkout_id=checkout_id):
        phases = await Phase.filter(campaign=campaign).order_by("number")
        summary = "\n\n".join(f"{phase.name}: {phase.hand_off.strip()}" for phase in phases)
        unproven = [phase.name for phase in phases if phase.status is PhaseStatus.SIGNED_OFF]
        return Story(campaign.title, mask(campaign.plan), campaign.asker.name, thread, mask(summary), unproven)
    turns = await Turn.filter(session__checkout_id=checkout_id, kind__in=(PROMPT, LATE), attempt__gt=0).order_by("id")
    # A turn that was judged is one that changed the work. The others were talk.
    judged = {judgement.turn for judgement in await Judgement.filter(checkout=checkout_id).only("id", "turn")}
    judged |= {turn.parent for turn in turns if turn.kind == LATE and turn.parent and turn.id in judged}
    working = [turn for turn in turns if turn.id in judged] or turns
    request = mask("\n\n".join(turn.prompt.strip() for turn in working if turn.kind == PROMPT)).strip()
    summary = "\n\n".join(turn.answer for turn in working if turn.answer and turn.status is not TurnStatus.STOPPED)
    return Story(request.partition("\n")[0], request, (working[0] if working else asker).name, thread, summary)


async def _thread(engine: Engine, asker: Asker) -> str:
    if asker.audience is Audience.PRIVATE:
        return "a private chat"
    link = engine.links.get(asker.address.channel)
    if link and link.is_up and isinstance(channel := await link.channel(), Links):
        with suppress(ChannelError):
            if url := await channel.link(asker.address):
                return f"[this thread]({url})"
    return code_span(str(asker.address))
