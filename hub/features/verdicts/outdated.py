"""Marks a verdict as out of date once the work that it was about has changed."""

from hub.core.events import TurnFinished
from hub.engine.turns.checkouts import Checkouts
from hub.features.verdicts.models import Judgement
from hub.features.verdicts.posting import VerdictPoster
from hub.store.models import CheckoutRow, Session
from hub.store.transactions import atomic


class OutdatedVerdicts:
    """Compares the thread's last verdict with the checkout's tree after each turn."""

    def __init__(self, checkouts: Checkouts, poster: VerdictPoster) -> None:
        self._checkouts = checkouts
        self._poster = poster

    async def mark_after_turn(self, event: TurnFinished) -> None:
        in_thread = Judgement.filter(address=event.address, void=False, turn__lt=event.turn)
        if not await in_thread.exists():
            return
        checkout_id = (await Session.get(id=event.session)).checkout_id
        # A stopped turn holds this lock until its work has been saved.
        async with self._checkouts.lock(checkout_id):
            earlier = in_thread.filter(checkout=checkout_id, tree__isnull=False).order_by("-at")
            last = await earlier.first()
            tree = await _tree_after(event.turn, checkout_id)
            if last and tree and tree != last.tree:
                for judgement in await earlier.filter(tree=last.tree):
                    await self._mark(judgement.id)

    @atomic
    async def _mark(self, judgement_id: str) -> None:
        await Judgement.filter(id=judgement_id).update(void=True)
        await self._poster.show(await Judgement.get(id=judgement_id))


async def _tree_after(turn_id: int, checkout_id: str) -> str | None:
    """The tree of a plain folder is known only if the turn got a verdict of its own."""
    checkout = await CheckoutRow.get(id=checkout_id)
    if checkout.branch or checkout.tree:
        return checkout.tree
    judgement = await Judgement.get_or_none(turn=turn_id)
    return judgement.tree if judgement else None
