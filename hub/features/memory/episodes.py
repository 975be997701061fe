"""Records finished turns as episodes: in batches, or as soon as another session could recall them."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from datetime import datetime

from tortoise.queryset import QuerySet

from hub.core.clock import Clock
from hub.core.events import TurnFinished
from hub.core.lanes import Lanes
from hub.core.markup import beginning
from hub.core.turns import UNFINISHED, Asker, Audience, Origin, Trust, TurnStatus
from hub.engine.turns.kinds import PROMPT_TURN
from hub.engine.turns.run import TurnRun
from hub.features.memory.models import BankActivity, Bookmark, Forgetting
from hub.features.memory.search.banks import Banks
from hub.features.memory.search.keywords import indexing_batches
from hub.features.memory.search.memories import Episode, Memories
from hub.features.memory.search.models import DEFAULT_IMPORTANCE, Bank
from hub.features.memory.text import digest, words
from hub.features.memory.trust import as_reader, as_writer
from hub.settings.schema import Settings
from hub.store.models import Turn
from hub.store.outage import store_problem
from hub.store.transactions import after_commit, atomic

log = logging.getLogger(__name__)

FROM_CHAT = "chat:"
ASKED = f"{FROM_CHAT}asked:"
ANSWERED = f"{FROM_CHAT}answered:"
TOLD = f"{FROM_CHAT}told:"
"""How the refs of a person's message, an agent's answer and a `remember` begin."""
AGENT = "agent"
AGENT_IMPORTANCE = 0.3
"""The importance of what only an agent said."""
DELIBERATE_IMPORTANCE = 0.9

LONGEST_EPISODE = 2_000
_DELAY = 30
"""Seconds for which finished turns gather, as a batch costs little more than one turn."""
_BATCH = 25

OnRecorded = Callable[[Bank, Turn], Awaitable[None]]
"""Is called with a bank and its latest turn, inside the transaction that records the turn."""


def digests(found: frozenset[str]) -> set[str]:
    return set(map(digest, found))


class EpisodeRecorder:
    def __init__(
        self, banks: Banks, memories: Memories, on_recorded: OnRecorded, settings: Settings, clock: Clock
    ) -> None:
        self._settings = settings
        self._banks = banks
        self._memories = memories
        self._on_recorded = on_recorded
        self._lanes: Lanes[str] = Lanes("recording of turns", lambda key: self.catch_up(), clock)
        self.recording = asyncio.Lock()
        """Whoever holds it keeps turns from being recorded."""
        self._unrecorded: dict[int, tuple[object, str]] = {}
        """By turn: whose bank it goes into, and its session."""

    async def start(self) -> None:
        self._lanes.wake("memory")

    async def close(self) -> None:
        """By the next start a workspace may be another repository, with another bank."""
        await self._lanes.close()
        if self._unrecorded and not store_problem():
            await self._try_to_catch_up()

    def on_turn_finished(self, event: TurnFinished) -> None:
        self._lanes.wake_later("memory", _DELAY)

    async def catch_up(self) -> None:
        async with self.recording:
            due = list(self._unrecorded)
            while await self._record_some():
                continue
            for turn in due:
                del self._unrecorded[turn]

    async def catch_up_for(self, run: TurnRun) -> None:
        """A session needs no record of its own turns, nor of those in banks that it cannot read."""
        readable = (run.workspace, _whose(as_reader(run.turn), run.workspace))
        if any(whose in readable and session != run.session.id for whose, session in self._unrecorded.values()):
            await self._try_to_catch_up()

    async def _try_to_catch_up(self) -> None:
        try:
            await self.catch_up()
        except Exception:
            log.exception("The latest turns could not be recorded yet.")

    @asynccontextmanager
    async def track_turn(self, run: TurnRun) -> AsyncIterator[None]:
        async def note() -> None:
            entry = _whose(as_writer(run.turn), run.workspace), run.session.id
            after_commit(lambda: self._unrecorded.__setitem__(run.turn.id, entry))

        if self._is_conversation(run.turn):
            run.on_commit.append(note)
        yield

    @atomic
    async def _record_some(self) -> bool:
        mark = await Bookmark.first() or Bookmark()
        if mark.unfinished and (ended := await _batch().filter(id__in=mark.unfinished, status__not_in=UNFINISHED)):
            mark.unfinished = sorted(set(mark.unfinished) - {turn.id for turn in ended})
        elif new := await _turns_after(mark.turn):
            ended = [turn for turn in new if turn.status not in UNFINISHED]
            mark.unfinished = [*mark.unfinished, *(turn.id for turn in new if turn.status in UNFINISHED)]
            mark.turn = new[-1].id
        else:
            return False
        await self._record([turn for turn in ended if self._is_conversation(turn)])
        await mark.save()
        return True

    def _is_conversation(self, turn: Turn) -> bool:
        return (
            turn.origin == Origin.CHAT
            and turn.trust == Trust.TRUSTED
            and PROMPT_TURN.matches(turn)
            and turn.attempt > 0
            and turn.session.checkout.workspace in self._settings.workspaces
        )

    async def _record(self, turns: Sequence[Turn]) -> None:
        by_bank: defaultdict[Bank, list[Turn]] = defaultdict(list)
        banks: dict[object, Bank] = {}
        for turn in turns:
            asker = as_writer(turn)
            workspace = turn.session.checkout.workspace
            if (whose := _whose(asker, workspace)) not in banks:
                banks[whose] = await self._banks.writable(asker, workspace)
            by_bank[banks[whose]].append(turn)
        # An agent that has read text from outside may repeat it in any later answer.
        exposed = Turn.filter(session_id__in=[turn.session_id for turn in turns], trust=Trust.UNTRUSTED)
        tainted = {session for (session,) in await exposed.distinct().values_list("session_id")}
        for bank, own in by_bank.items():
            forgettings = await _forgotten_since(bank.id, min(turn.session.created_at for turn in own))
            episodes = [each for turn in own for each in _episodes(turn, forgettings, turn.session_id in tainted)]
            for group in indexing_batches((episode, episode.text) for episode in episodes):
                await self._memories.add_all(bank, group)
            if episodes:
                latest = {"session": own[-1].session_id, "at": own[-1].finished_at, "digested": False}
                if not await _note_activity(bank.id, **latest):
                    await BankActivity(id=bank.id).update_from_dict(latest).save()
                await self._on_recorded(bank, own[-1])


def _whose(asker: Asker, workspace: str) -> object:
    """Stands for the bank into which the asker's words go."""
    return (
        workspace if asker.audience is Audience.SHARED else asker.person or (asker.address.channel, asker.address.chat)
    )


def _episodes(turn: Turn, forgettings: Sequence[Forgetting], tainted: bool) -> list[Episode]:
    """A person may say a forgotten thing anew. An agent that heard it before may not."""
    if any(each.turn == turn.id for each in forgettings):
        return []
    asked = beginning(turn.prompt, LONGEST_EPISODE).strip()
    answered = turn.answer[:LONGEST_EPISODE].strip()
    if not asked or _repeats(asked, [each for each in forgettings if each.at >= turn.created_at]):
        return []
    session = turn.session_id
    episodes = [
        Episode(asked, turn.name, session, turn.created_at, turn.key, DEFAULT_IMPORTANCE, ref=f"{ASKED}{turn.id}")
    ]
    heard = [each for each in forgettings if each.at >= turn.session.created_at]
    if answered and turn.status is TurnStatus.COMPLETED and not tainted and not _repeats(answered, heard):
        ref = f"{ANSWERED}{turn.id}"
        episodes.append(
            Episode(answered, AGENT, session, turn.finished_at, turn.key, AGENT_IMPORTANCE, ("status",), ref)
        )
    return episodes


def _repeats(text: str, forgettings: Sequence[Forgetting]) -> bool:
    held = digests(words(text)) if forgettings else set()
    return any(held.issuperset(each.words) for each in forgettings)


def _batch() -> QuerySet[Turn]:
    return Turn.all().select_related("session__checkout").order_by("id").limit(_BATCH)


def _turns_after(turn_id: int) -> Awaitable[list[Turn]]:
    return _batch().filter(id__gt=turn_id)


def _forgotten_since(bank: int, at: datetime) -> Awaitable[list[Forgetting]]:
    return Forgetting.filter(bank=bank, at__gte=at)


def _note_activity(bank_id: int, **latest: object) -> Awaitable[int]:
    return BankActivity.filter(id=bank_id).update(**latest)
