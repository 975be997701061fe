"""The one message in which a turn's answer grows."""

import re

from hub.core.clock import Clock, Timer
from hub.core.durations import format_duration
from hub.core.markup import literal, shorten, storable
from hub.core.messages import Button, Reply
from hub.core.redaction import Redactor
from hub.delivery.outbox import Outbox
from hub.sessions.outcome import Outcome
from hub.store.models import Turn

STOP = "stop"
"""The command, and the prefix of the button on running work."""
_PULSE = 60
"""Seconds between signs of life while nothing else changes."""


def message_key(turn_key: str) -> str:
    return f"turn:{turn_key}"


class TurnMessage:
    def __init__(self, turn: Turn, outbox: Outbox, redactor: Redactor, clock: Clock) -> None:
        self._turn, self._outbox, self._redactor, self._clock = turn, outbox, redactor, clock
        self._chunks: list[str] = []
        self.length = 0
        self._notes: list[str] = []
        self._activity = "Working"
        self._started = clock.monotonic()
        self._pulse: Timer | None = None
        self._sentinel = ""
        self._is_withheld = False

    @property
    def text(self) -> str:
        self._chunks = ["".join(self._chunks)]
        return storable(self._chunks[0])

    def open(self) -> None:
        self._started = self._clock.monotonic()
        if not self._turn.quiet:
            self._beat()

    def close(self) -> None:
        if self._pulse:
            self._pulse.cancel()
        self._pulse = None

    def say(self, text: str) -> None:
        self._chunks.append(text)
        self.length += len(text)
        self._changed()

    def take_back(self, length: int) -> None:
        """Keeps only the text's first characters, as a prompt that is sent again replaces what it had said."""
        self._chunks, self.length = ["".join(self._chunks)[:length]], length
        self._changed()

    def note(self, markdown: str) -> None:
        """A sentence of the hub's own, which stays below the answer."""
        if markdown not in self._notes:
            self._notes.append(markdown)
            self._changed()

    def doing(self, activity: str) -> None:
        # Masked before it is shortened, which could cut a secret in half.
        line = shorten(self._redactor.mask(activity[:10_000]), 90)
        if line != self._activity:
            self._activity = line
            self._changed()

    def conceal(self, sentinel: str) -> None:
        """A word with which the agent signals to the hub. It stays in `text`, and no part of it is shown."""
        self._sentinel = sentinel

    def withhold(self) -> None:
        """A quiet turn ends with no message at all."""
        self._is_withheld = True

    def final(self, outcome: Outcome) -> Reply:
        if self._is_withheld:
            return Reply()
        return Reply(self._shown(outcome.completed), "\n\n".join(filter(None, [*self._notes, outcome.detail])))

    def _shown(self, finished: bool) -> str:
        text = self.text
        if word := self._sentinel:
            text = re.sub(rf"([*`]{{0,3}}){re.escape(word)}\1\.?", "", text)
            begun = 0 if finished else max(size for size in range(len(word)) if text.endswith(word[:size]))
            text = text[: len(text) - begun].rstrip()
        return self._redactor.mask(text) if finished else self._redactor.mask_unfinished(text)

    def _draft(self) -> Reply:
        minutes = int((self._clock.monotonic() - self._started) // 60)
        elapsed = f" · {format_duration(minutes * 60)}" if minutes else ""
        status = f"⏳ {literal(self._activity)}{elapsed}"
        stop = Button("Stop", f"{STOP}:{self._turn.id}")
        return Reply(self._shown(finished=False), "\n\n".join([*self._notes, status]), (stop,))

    def _beat(self) -> None:
        self._pulse = self._clock.call_later(_PULSE, self._beat)
        self._changed()

    def _changed(self) -> None:
        if self._pulse:
            self._outbox.draft(message_key(self._turn.key), self._turn.address, self._draft, self._turn.reply_to)
