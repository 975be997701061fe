"""Records finished turns as episodes: in batches, when the hub has a moment."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence

from hub.core.events import TurnFinished
from hub.core.lanes import Lanes
from hub.core.turns import UNFINISHED, Origin, Trust, TurnStatus
from hub.memory.trust import writer
from hub.memory.wording import digest, words
from hub.recall.feature import RecallFeature
from hub.recall.keywords import slices
from hub.recall.memories import Episode
from hub.road import Road
from hub.sessions.run import PROMPT
from hub.store.models import Bank, BankActivity, Bookmark, Forgetting, Turn
from hub.store.models.recall import ORDINARY
from hub.store.transactions import atomic

FROM_CHAT = "chat:"
ASKED, ANSWERED, TOLD = f"{FROM_CHAT}asked:", f"{FROM_CHAT}answered:", f"{FROM_CHAT}told:"
"""How the refs of a person's message, an agent's answer and a `remember` begin."""
AGENT = "agent"
HEARSAY = 0.3
"""The importance of what only an agent said."""
DELIBERATE = 0.9

LONGEST_EPISODE = 2_000
_DELAY = 2
_MOST_DELAYS = 15
"""While other turns run."""
_BATCH = 25
_LATE_COMMITS = 50
"""On PostgreSQL a turn may appear after one with a higher id, so a gap this near the end is looked at again."""


def digests(found: frozenset[str]) -> set[str]:
    return set(map(digest, found))


class Recorder:
    def __init__(self, road: Road, recall: RecallFeature) -> None:
        self._road, self._banks, self._memories = road, recall.banks, recall.memories
        self.on_recorded: list[Callable[[Bank, Turn], Awaitable[None]]] = []
        """Each is told of a bank's latest turn, inside the transaction."""
        self._lanes = Lanes("recording of turns", self._drain, road.clock)
        self._recording = asyncio.Lock()
        self._delays = 0
        road.events.subscribe(TurnFinished, lambda event: self._wake())

    async def start(self) -> None:
        self._wake()

    async def close(self) -> None:
        await self._lanes.close()

    async def catch_up(self) -> None:
        async with self._recording:
            while await self._record_some():
                continue

    def _wake(self) -> None:
        self._lanes.wake_later("memory", _DELAY)

    async def _drain(self, key: str) -> None:
        if self._delays < _MOST_DELAYS and await Turn.exists(status__in=UNFINISHED, origin=Origin.CHAT):
            self._delays += 1
            self._wake()
        else:
            self._delays = 0
            await self.catch_up()

    @atomic
    async def _record_some(self) -> bool:
        mark = await Bookmark.first() or Bookmark()
        turns = Turn.all().select_related("session__checkout").order_by("id").limit(_BATCH)
        if ended := await turns.filter(id__in=mark.unfinished, status__not_in=UNFINISHED):
            mark.unfinished = sorted(set(mark.unfinished) - {turn.id for turn in ended})
        elif new := await turns.filter(id__gt=mark.turn):
            ended = [turn for turn in new if turn.status not in UNFINISHED]
            passed = {*range(max(mark.turn, new[-1].id - _LATE_COMMITS) + 1, new[-1].id), *(turn.id for turn in new)}
            mark.unfinished = [*mark.unfinished, *sorted(passed - {turn.id for turn in ended})]
            mark.turn = new[-1].id
        else:
            return False
        await self._record([turn for turn in ended if self._is_conversation(turn)])
        await mark.save()
        return True

    def _is_conversation(self, turn: Turn) -> bool:
        return (
            (turn.origin, turn.trust, turn.kind) == (Origin.CHAT, Trust.TRUSTED, PROMPT)
            and turn.attempt > 0
            and turn.session.checkout.workspace in self._road.settings.workspaces
        )

    async def _record(self, turns: Sequence[Turn]) -> None:
        by_bank: defaultdict[Bank, list[Turn]] = defaultdict(list)
        banks: dict[object, Bank] = {}
        for turn in turns:
            asker, workspace = writer(turn), turn.session.checkout.workspace
            if (whose := (asker.audience, asker.person or asker.address, workspace)) not in banks:
                banks[whose] = await self._banks.writable(asker, workspace)
            by_bank[banks[whose]].append(turn)
        # An agent that has read text from outside may repeat it in any later answer.
        exposed = Turn.filter(session_id__in=[turn.session_id for turn in turns], trust=Trust.UNTRUSTED)
        tainted = {session for (session,) in await exposed.distinct().values_list("session_id")}
        for bank, own in by_bank.items():
            forgettings = await Forgetting.filter(bank=bank.id, at__gte=min(turn.session.created_at for turn in own))
            episodes = [each for turn in own for each in _episodes(turn, forgettings, turn.session_id in tainted)]
            for group in slices((episode, episode.text) for episode in episodes):
                await self._memories.add_all(bank, group)
            if episodes:
                latest = {"session": own[-1].session_id, "at": own[-1].finished_at, "digested": False}
                await BankActivity.update_or_create(latest, id=bank.id)
                for tell in self.on_recorded:
                    await tell(bank, own[-1])


def _episodes(turn: Turn, forgettings: Sequence[Forgetting], tainted: bool) -> list[Episode]:
    """A person may say a forgotten thing anew. An agent that heard it before may not."""
    if any(each.turn == turn.id for each in forgettings):
        return []
    asked, answered = turn.prompt[:LONGEST_EPISODE].strip(), turn.answer[:LONGEST_EPISODE].strip()
    if not asked or _repeats(asked, [each for each in forgettings if each.at >= turn.created_at]):
        return []
    session = turn.session_id
    episodes = [Episode(asked, turn.name, session, turn.created_at, turn.key, ORDINARY, ref=f"{ASKED}{turn.id}")]
    heard = [each for each in forgettings if each.at >= turn.session.created_at]
    if answered and turn.status is TurnStatus.COMPLETED and not tainted and not _repeats(answered, heard):
        ref = f"{ANSWERED}{turn.id}"
        episodes.append(Episode(answered, AGENT, session, turn.finished_at, turn.key, HEARSAY, ("status",), ref))
    return episodes


def _repeats(text: str, forgettings: Sequence[Forgetting]) -> bool:
    held = digests(words(text)) if forgettings else set()
    return any(held.issuperset(each.words) for each in forgettings)
