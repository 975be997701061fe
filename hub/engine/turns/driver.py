"""Runs one turn, of any kind, from its start to its committed result."""

import asyncio
import logging
from collections.abc import Awaitable
from contextlib import AsyncExitStack
from datetime import datetime

from hub.core.clock import Clock
from hub.core.disk import DISK_FULL, is_disk_full
from hub.core.errors import NightdeskError
from hub.core.events import Events, TurnFinished, TurnStarted
from hub.core.markup import storable
from hub.core.redaction import Redactor
from hub.core.turns import UNFINISHED, TurnStatus
from hub.engine.outbox.outbox import Outbox
from hub.engine.turns.checkouts import Checkouts
from hub.engine.turns.directory import Sessions
from hub.engine.turns.message import TurnMessage, message_key
from hub.engine.turns.outcome import Outcome, Reason, failed, stopped
from hub.engine.turns.run import TurnExtensions, TurnRun
from hub.engine.turns.saves import Saves, not_saved
from hub.engine.turns.slots import Slot, places_for
from hub.settings.schema import Settings
from hub.store.models import Session, Turn
from hub.store.outage import store_problem
from hub.store.transactions import after_commit, atomic

log = logging.getLogger(__name__)

MOST_RECOVERIES = 2
"""Of those that reach the agent. A hub that dies as it starts must not use them up for all that was running."""
_MOST_ATTEMPTS = 10
"""For a turn that takes the hub down before it reaches an agent."""
_BROKEN = failed(Reason.ERROR, "The hub had an internal error while it worked on this. Its log has the cause.")


class Driver:
    def __init__(
        self,
        sessions: Sessions,
        checkouts: Checkouts,
        saves: Saves,
        turn_extensions: TurnExtensions,
        outbox: Outbox,
        settings: Settings,
        redactor: Redactor,
        events: Events,
        clock: Clock,
    ) -> None:
        self._sessions = sessions
        self._checkouts = checkouts
        self._saves = saves
        self._turn_extensions = turn_extensions
        self._outbox = outbox
        self._redactor = redactor
        self._events = events
        self._clock = clock
        self._places = places_for(settings.agents)
        self.held = False
        """No turn begins, as the hub is about to stop."""

    def new_run(self, turn: Turn) -> TurnRun:
        message = TurnMessage(turn, self._outbox, self._redactor, self._clock)
        return TurnRun(turn, message, Slot(self._places, message, self._clock))

    async def drive(self, run: TurnRun) -> None:
        turn = run.turn
        if turn.stopping:
            await self.finish(run, stopped(turn.reason, turn.detail))
        elif turn.status is TurnStatus.RUNNING and (
            turn.recoveries >= MOST_RECOVERIES or turn.attempt >= _MOST_ATTEMPTS
        ):
            await self.finish(run, _given_up(turn))
        else:
            await self._attempt(run)

    async def _attempt(self, run: TurnRun) -> None:
        async with AsyncExitStack() as held:
            held.callback(run.finished.set)
            run.task = asyncio.create_task(self._perform(run, held))
            try:
                await asyncio.wait([run.task])
            except asyncio.CancelledError:
                await self._set_aside(run, run.task)
                raise
            finally:
                run.message.close()
                run.slot.release()
            if outcome := run.stopped_as or (None if run.interrupted else _result(run.task)):
                await self.finish(run, outcome)

    @atomic
    async def finish(self, run: TurnRun, outcome: Outcome) -> None:
        """Commits the result together with its message. The result of a stale attempt is refused."""
        if run.save_problem:
            run.message.note(not_saved(run.save_problem))
        turn = run.turn
        reply = run.message.final(outcome)
        now = self._clock.now()
        if not await _end(
            turn.id,
            turn.attempt,
            status=outcome.status,
            reason=outcome.reason,
            detail=self._redactor.mask(storable(outcome.detail)),
            answer=reply.text,
            prompt=self._redactor.mask(turn.prompt),
            context=self._redactor.mask(turn.context),
            agent=turn.agent,
            finished_at=now,
        ):
            return
        await _mark_active(turn.session_id, now)
        # An earlier attempt may have been cut off before it could save.
        was_cut_off = turn.attempt > (1 if run.task else 0) and not outcome.completed
        if run.unsaved or was_cut_off:
            await self._saves.save_later(run)
        if reply.text or reply.footer or not turn.quiet:
            await self._outbox.put(message_key(turn.key), turn.address, reply, turn.reply_to)
        for write in run.on_commit:
            await write()
        finished = TurnFinished(turn.id, turn.session_id, turn.address, outcome.status, outcome.reason)
        after_commit(lambda: self._events.publish(finished))

    async def _perform(self, run: TurnRun, held: AsyncExitStack) -> Outcome:
        lock = self._checkouts.lock(run.session.checkout_id)
        must_wait = lock.locked()
        await held.enter_async_context(lock)
        if must_wait:
            # The clean-up, or another session's turn, has changed these since they were read.
            await run.session.refresh_from_db(["agent", "agent_session"])
            await run.session.checkout.refresh_from_db()
        if run.slot.must_wait_for(agent := self._sessions.agent_of(run.session)):
            run.message.wait_for(f"a free agent: {agent} is busy with other requests")
        await run.slot.take(agent)
        run.is_uncounted_recovery = run.turn.status is TurnStatus.RUNNING
        if self.held or not await self._begin(run.turn):
            raise _Superseded
        self._events.publish(TurnStarted(run.turn.id, run.session.id, run.turn.address))
        run.message.open()
        async with AsyncExitStack() as wrappers:
            for wrapper in self._turn_extensions.wrappers:
                await wrappers.enter_async_context(wrapper(run))
            return run.stopped_as or await self._turn_extensions.handlers[run.turn.kind](run)

    @atomic
    async def _begin(self, turn: Turn) -> bool:
        attempt = turn.attempt + 1
        started_at = turn.started_at or self._clock.now()
        if changed := await _start_if_unchanged(turn.id, turn.attempt, turn.prompt, attempt, started_at):
            turn.status = TurnStatus.RUNNING
            turn.attempt = attempt
            turn.started_at = started_at
        return bool(changed)

    async def _set_aside(self, run: TurnRun, task: asyncio.Task[Outcome]) -> None:
        """The hub is shutting down in good order, so the next start does not count this as a crash."""
        task.cancel()
        await asyncio.wait([task])
        if run.stopped_as:
            await self.finish(run, run.stopped_as)
        await Turn.filter(id=run.turn.id, status=TurnStatus.RUNNING).update(status=TurnStatus.QUEUED)


class _Superseded(Exception):
    """The turn was stopped, reworded or held while it waited."""


def _given_up(turn: Turn) -> Outcome:
    return failed(
        Reason.CRASHES,
        f"Stopped: the hub or its worker went down {turn.attempt} times during this, so it will not be tried again. "
        "Look at the hub's log and at what was done so far, then ask again.",
    )


def _result(task: asyncio.Task[Outcome]) -> Outcome | None:
    try:
        return task.result()
    except _Superseded:
        return None
    except NightdeskError as error:
        return failed(getattr(error, "failure", Reason.ERROR), str(error))
    except (Exception, asyncio.CancelledError) as error:
        if task.cancelled() and store_problem():
            # The hub is stopping while the database is away. The turn goes on at the next start.
            return None
        if is_disk_full(error):
            return failed(Reason.ERROR, f"{DISK_FULL} Free some space, then ask again.")
        log.exception("A turn failed.")
        return _BROKEN


def _start_if_unchanged(
    turn_id: int, last_attempt: int, prompt: str, attempt: int, started_at: datetime
) -> Awaitable[int]:
    unchanged = Turn.filter(id=turn_id, attempt=last_attempt, status__in=UNFINISHED, stopping=False, prompt=prompt)
    return unchanged.update(status=TurnStatus.RUNNING, attempt=attempt, started_at=started_at)


def _end(turn_id: int, attempt: int, **result: object) -> Awaitable[int]:
    return Turn.filter(id=turn_id, attempt=attempt, status__in=UNFINISHED).update(**result)


def _mark_active(session_id: str, active_at: datetime) -> Awaitable[int]:
    return Session.filter(id=session_id).update(active_at=active_at)
