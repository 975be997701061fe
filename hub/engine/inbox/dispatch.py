"""Decides what a stored message becomes: a command's reply, a hook's, or a turn."""

import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace

from hub.core.channel import Pace
from hub.core.clock import Clock
from hub.core.commands import Commands, parse_command
from hub.core.disk import DISK_FULL, is_disk_full
from hub.core.errors import InputError, NightdeskError
from hub.core.events import Events, MessageHandled
from hub.core.hooks import Answer
from hub.core.messages import Addressee, File, Reply
from hub.core.redaction import Redactor
from hub.core.turns import UNFINISHED, Asker, Audience, Role, TurnStatus
from hub.engine.inbox.hooks import Hooks
from hub.engine.inbox.message_context import MessageContext
from hub.engine.inbox.numbers import token_meant
from hub.engine.inbox.people import People
from hub.engine.inbox.reactions import Reactions
from hub.engine.inbox.threads import is_follow_up
from hub.engine.outbox.links import ChannelConnection
from hub.engine.outbox.outbox import Outbox
from hub.engine.outbox.pacing import Pacer
from hub.engine.policy.questions import QuestionAnswers
from hub.engine.turns.commands import reaches_agent
from hub.engine.turns.directory import Sessions
from hub.engine.turns.kinds import PROMPT_TURN
from hub.engine.turns.outcome import Reason, stopped
from hub.engine.turns.queue import TurnQueue
from hub.settings.schema import Settings
from hub.store.models import InboxRow, Turn
from hub.store.transactions import after_commit, atomic

log = logging.getLogger(__name__)

LONGEST_MESSAGE = 200_000
"""Characters."""
REPLY = "reply"
REFUSAL = "refusal"
"""How the outbox keys of the hub's direct answers begin."""
_ABOUT_RUNNING_WORK = ("stop", "steer", "queue", "status", "approve", "deny", "answer")
_UNSPOKEN = "(The message has no text. Look at what came with it.)"
URGENT = ("stop", "approve", "deny")
"""Commands that are held to no rate limit, and wait behind nothing slow."""

Taker = Callable[[Asker, str, Sequence[File]], Awaitable[str | None]]
"""May take a message that has passed the hooks, in place of the thread's session. It then gives the reply."""


class Dispatcher:
    def __init__(
        self,
        people: People,
        commands: Commands,
        hooks: Hooks,
        surroundings: MessageContext,
        reactions: Reactions,
        takers: list[Taker],
        answers: QuestionAnswers,
        sessions: Sessions,
        queue: TurnQueue,
        outbox: Outbox,
        links: Mapping[str, ChannelConnection],
        settings: Settings,
        redactor: Redactor,
        events: Events,
        clock: Clock,
    ) -> None:
        self._people = people
        self._commands = commands
        self._hooks = hooks
        self._sessions = sessions
        self._queue = queue
        self._outbox = outbox
        self._links = links
        self._redactor = redactor
        self._events = events
        self.surroundings = surroundings
        self._reactions = reactions
        self.takers = takers
        self._answers = answers
        self._budget = settings.budget
        self._rates = Pacer(clock)

    async def handle(self, row: InboxRow) -> None:
        channel = _users_channel(row)
        person = await self._people.person_of(channel, row.user, row.name)
        audience = Audience.PRIVATE if row.private else Audience.SHARED
        role = self._people.role_of(channel, row.user) or Role.ASKER
        asker = Asker(row.key, row.address, person, row.name, audience, row.reply_to, user=row.user, role=role)
        try:
            # Settled in here, so that a reply which cannot be stored does not have its command run for ever.
            await self._settle(row, await self._route(row, asker))
        except NightdeskError as error:
            await self._settle(row, str(error), REFUSAL)
        except Exception as error:
            if is_disk_full(error):
                notice = Reply(f"{DISK_FULL} This message is kept, and is taken up once there is room.")
                await self._outbox.put(f"waits:{row.key}", row.address, notice, row.reply_to)
                raise NightdeskError(f"{DISK_FULL} Free some space.") from error
            log.exception("A message could not be handled.")
            await self._settle(row, "The hub had an internal error with this message. Its log has the cause.", REFUSAL)

    async def _route(self, row: InboxRow, asker: Asker) -> Reply | str | None:
        if not self._people.admits(_users_channel(row), row.user):
            return None
        if row.is_click:
            return await self._commands.press(asker, row.text)
        text = row.text.strip()
        if row.revises:
            await self._revise(row.revises, asker, text)
            return None
        if token := await token_meant(row):
            return await self._commands.press(asker, token)
        name, arguments = parse_command(text) or ("", "")
        unasked = row.addressee is not Addressee.HUB and name not in self._commands
        if unasked and (not (text or row.attachments) or not await is_follow_up(row, self._is_backlog(row))):
            return None
        if name not in URGENT:
            self._check_limits(row, asker)
        if name in self._commands:
            if row.chat_wide and name in _ABOUT_RUNNING_WORK:
                asker = await _in_own_running_thread(asker)
            return await self._run_command(asker, name, arguments)
        context = await self.surroundings.context(row)
        if not (text or context or row.attachments):
            return "Write what you want done. `!help` lists the commands."
        if isinstance(passed := await self._hooks.run(asker, text), Answer):
            return passed.text
        if name and passed.text == text:
            raise self._commands.unknown(name)
        if not row.attachments and (answered := await self._answers.take_reply(asker, passed.text)):
            return answered
        files = await self.surroundings.files(row)
        if (passed.text or files) and (taken := await self._offer(asker, passed.text or _UNSPOKEN, files)):
            return taken
        await self._make_turn(row, asker, passed.text or _UNSPOKEN, [*passed.context, *context], files)
        return None

    async def _revise(self, key: str, asker: Asker, text: str) -> None:
        """New words pass the hooks as the first ones did."""
        if not (turn := await Turn.get_or_none(key=key, kind=PROMPT_TURN.name, attempt=0, status=TurnStatus.QUEUED)):
            return
        passed = await self._hooks.run(asker, text) if text else Answer("Dropped, as its message was deleted.")
        if isinstance(passed, Answer):
            await self._queue.stop(turn, stopped(Reason.WITHDRAWN, passed.text))
        elif not parse_command(text):
            await self._queue.reword(
                turn, "\n\n".join([*(more for more in passed.context if more not in turn.context), passed.text])
            )

    async def _run_command(self, asker: Asker, name: str, arguments: str) -> Reply | str | None:
        if reaches_agent(name, arguments):
            if isinstance(passed := await self._hooks.run(asker, arguments), Answer):
                return passed.text
            arguments = "\n\n".join([*passed.context, passed.text])
            if taken := await self._offer(asker, arguments):
                return taken
        return await self._commands.run(asker, name, arguments)

    async def _offer(self, asker: Asker, text: str, files: Sequence[File] = ()) -> str | None:
        for take in self.takers:
            if reply := await take(asker, text, files):
                return reply
        return None

    def _is_backlog(self, row: InboxRow) -> bool:
        """Whether it was written while its channel was away."""
        link = self._links.get(_users_channel(row))
        return link is not None and link.was_away(row.written_at or row.received_at)

    def _check_limits(self, row: InboxRow, asker: Asker) -> None:
        if len(row.text) > LONGEST_MESSAGE:
            raise InputError(f"This message has more than {LONGEST_MESSAGE:,} characters. Shorten it, or split it.")
        # A backlog arrives all at once, however slowly it was written.
        if self._is_backlog(row):
            return
        per_minute = self._budget.messages_per_minute
        if self._rates.try_take([Pace(str(asker.person), 60 / per_minute, per_minute)]):
            raise InputError(
                f"This message was not taken: your rate limit is {per_minute} a minute. Send it again shortly."
            )

    @atomic
    async def _make_turn(
        self, row: InboxRow, asker: Asker, text: str, context: Sequence[str], files: Sequence[File]
    ) -> None:
        session = await self._sessions.for_conversation(asker)
        turn = await self._queue.submit(session, asker, text, context="\n\n".join(context), files=files)
        await self._store_reply(row, None, REPLY)
        after_commit(lambda: self._reactions.follow(turn.id, row))

    async def _settle(self, row: InboxRow, reply: Reply | str | None, kind: str = REPLY) -> None:
        if not row.handled:
            await self._store_reply(row, Reply(reply) if isinstance(reply, str) else reply, kind)

    @atomic
    async def _store_reply(self, row: InboxRow, reply: Reply | None, kind: str) -> None:
        if reply:
            await self._outbox.put(f"{kind}:{row.key}", row.address, reply, row.reply_to)
        await _mark_handled(row.id, self._redactor.mask(row.text))
        after_commit(lambda: setattr(row, "handled", True))
        after_commit(lambda: self._events.publish(MessageHandled(row.address)))


def _users_channel(row: InboxRow) -> str:
    return row.user_channel or row.address.channel


async def _in_own_running_thread(asker: Asker) -> Asker:
    """Only where the person has work under way in exactly one thread of the chat, so that nothing is guessed."""
    turns = await Turn.filter(status__in=UNFINISHED, person=asker.person).only("id", "address")
    chat = (asker.address.channel, asker.address.chat)
    threads = {turn.address for turn in turns if (turn.address.channel, turn.address.chat) == chat}
    return replace(asker, address=threads.pop()) if len(threads) == 1 else asker


def _mark_handled(row_id: int, text: str) -> Awaitable[int]:
    return InboxRow.filter(id=row_id).update(handled=True, text=text, quoted="")
