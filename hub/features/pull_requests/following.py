"""Follows the hub's open pull requests, and brings what happens there back to their threads."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import replace

from hub.core.errors import NightdeskError
from hub.core.events import TurnFinished
from hub.core.lanes import Lanes
from hub.core.markup import code_span, counted
from hub.core.messages import Button, Reply
from hub.core.turns import UNFINISHED, Origin, Trust
from hub.engine.engine import Engine
from hub.features.pull_requests.fixing import FIX
from hub.features.pull_requests.forge import Forge, ForgeError, Pull, PullState
from hub.features.pull_requests.forges import Forges
from hub.features.pull_requests.models import PullRequest
from hub.features.pull_requests.news import PullRequestUpdate, gather
from hub.features.pull_requests.proposing import Proposer
from hub.store.models import CheckoutRow, Session, Turn
from hub.store.transactions import atomic

log = logging.getLogger(__name__)

BUTTON_PREFIX = "pull"
_FAILURES_TOLD = 3
"""In a row, after which the thread hears that its pull request cannot be followed."""


class Follower:
    def __init__(self, engine: Engine, forges: Forges, proposer: Proposer) -> None:
        self._engine = engine
        self._forges = forges
        self._proposer = proposer
        self._settings = engine.settings.github
        self._lanes = Lanes("pull request", self._look, engine.clock)
        self._failures: dict[str, int] = {}
        engine.events.subscribe(TurnFinished, self._after_turn)

    async def start(self) -> None:
        await self.look_now()

    async def close(self) -> None:
        await self._lanes.close()

    async def look_now(self) -> None:
        for row in await PullRequest.filter(is_open=True).only("checkout"):
            self._lanes.wake(row.checkout)

    async def _after_turn(self, event: TurnFinished) -> None:
        if self._forges.with_remote and (row := await PullRequest.filter(is_open=True, session=event.session).first()):
            self._lanes.wake(row.checkout)

    async def _look(self, checkout_id: str) -> None:
        if not (row := await PullRequest.get_or_none(checkout=checkout_id, is_open=True)):
            return
        pause = self._settings.poll
        try:
            # While the session works, news waits, and is then taken in one round.
            if not await _is_busy(row):
                await self._follow(row, await self._forges.require(row.workspace))
                self._failures.pop(checkout_id, None)
        except NightdeskError as error:
            pause = await self._after_failure(row, error)
        self._lanes.wake_later(checkout_id, pause)

    async def _follow(self, row: PullRequest, forge: Forge) -> None:
        """The checkout's lock keeps a turn from publishing, or from saving more work, at the same time."""
        checkouts = self._engine.checkouts
        pull = await forge.get(row.number)
        if pull.state is not PullState.OPEN:
            async with checkouts.lock(row.checkout):
                await self._end(row, pull)
            await checkouts.retire(await CheckoutRow.get(id=row.checkout))
            return
        try:
            async with checkouts.lock(row.checkout):
                await self._restate(row, pull, forge)
        except ForgeError:
            # Reviews are heard even where the token may set no status.
            await self._hear(row, pull, forge)
            raise
        await self._hear(row, pull, forge)

    async def _restate(self, row: PullRequest, pull: Pull, forge: Forge) -> None:
        await row.refresh_from_db()
        if standing := await self._proposer.restate(forge, row, pull):
            subject = f"verdict:{self._engine.clock.now().timestamp()}"
            await self._say(row, subject, Reply(f"Pull request #{row.number} has the new verdict. {standing}"))

    async def _hear(self, row: PullRequest, pull: Pull, forge: Forge) -> None:
        await self._take(row, pull, await gather(forge, pull, set(row.seen), self._engine.redactor.mask))

    async def _after_failure(self, row: PullRequest, error: NightdeskError) -> float:
        if isinstance(error, ForgeError) and error.wait:
            return max(error.wait, self._settings.poll)
        failures = self._failures[row.checkout] = self._failures.get(row.checkout, 0) + 1
        log.warning("Pull request #%s could not be read: %s", row.number, error)
        if failures == _FAILURES_TOLD:
            trouble = Reply(f"Pull request #{row.number} cannot be followed just now. {error}", "The hub keeps trying.")
            await self._say(row, f"trouble:{self._engine.clock.now().date()}", trouble)
        return self._settings.poll * min(failures, 10)

    @atomic
    async def _take(self, row: PullRequest, pull: Pull, news: PullRequestUpdate) -> None:
        if await _is_busy(row):
            return
        await row.refresh_from_db()
        if pull.conflicts and (conflict := f"conflict:{pull.head}") not in row.seen:
            news.ids.append(conflict)
            text = f"{code_span(pull.base)} has moved on, and pull request #{row.number} now conflicts with it."
            await self._say(
                row, conflict, Reply(text, buttons=(Button("Sync", f"{BUTTON_PREFIX}:sync:{row.checkout}"),))
            )
        if news.for_agent:
            await self._start_round(row, news)
        if news.ids:
            row.seen += news.ids
            await row.save(update_fields=["seen", "rounds"])

    async def _start_round(self, row: PullRequest, news: PullRequestUpdate) -> None:
        subject = _digest(news.ids)
        text = "\n".join([f"On pull request #{row.number} ({row.url}):", *news.for_thread])
        if row.rounds >= self._settings.max_rounds:
            footer = (
                f"The agent has had {counted(row.rounds, 'round')} on it, so this starts no more. "
                "Tell it here what to do; `!pr` then pushes that, and grants new rounds."
            )
            await self._say(row, subject, Reply(text, footer))
            return
        row.rounds += 1
        await self._say(row, subject, Reply(text))
        lead = "Your pull request has news. Deal with it in your checkout; the hub checks your change and pushes it."
        asker = replace(
            row.asker, key=f"pull:{row.checkout}:{subject}:fix", origin=Origin.WEBHOOK, trust=Trust.UNTRUSTED
        )
        session = await Session.get(id=row.session).select_related("checkout")
        prompt = "\n\n".join([lead, *news.for_agent])
        await self._engine.queue.submit(session, asker, prompt, kind=FIX, data={"tree": session.checkout.tree})

    @atomic
    async def _end(self, row: PullRequest, pull: Pull) -> None:
        """A session that holds later work goes on."""
        if await _is_busy(row):
            return
        await PullRequest.filter(checkout=row.checkout).update(is_open=False)
        await row.refresh_from_db()
        session = await Session.get(id=row.session).select_related("checkout")
        branch = code_span(session.checkout.branch or "")
        if session.checkout.tree != row.tree:
            kept = f"Later work, which is not in it, stays on {branch}."
            onward = "`!pr` opens a new pull request for it, and `!new` starts afresh."
        else:
            await self._engine.sessions.close(session)
            kept = f"The work stays on {branch}."
            onward = "The next message here starts afresh."
        footer = f"{kept} {onward}" if session.conversation else kept
        fate = "is merged" if pull.state is PullState.MERGED else "was closed without being merged"
        subject = f"{row.number}:{pull.state}:{row.pushed}"
        await self._say(row, subject, Reply(f"Pull request #{row.number} {fate}: {row.url}", footer))

    async def _say(self, row: PullRequest, subject: str, reply: Reply) -> None:
        await self._engine.outbox.put(f"pull:{row.checkout}:{subject}", row.asker.address, reply, row.asker.reply_to)


async def _is_busy(row: PullRequest) -> bool:
    return await Turn.exists(session_id=row.session, status__in=UNFINISHED)


def _digest(ids: Sequence[str]) -> str:
    return hashlib.sha256(" ".join(ids).encode()).hexdigest()[:16]
