"""A parser, what must hold of it for any text, and the pieces that texts for it are made of."""

from collections.abc import Callable
from dataclasses import dataclass

from hypothesis import strategies as st

from hub.core.errors import InputError

AWKWARD = (*" \n\t,:.-_*#'\"`\\/[](){}<>=!&|0a", "\0", "\ufeff", "\u00a0", "\u3000", "é", "٣", "²", "😀", "9" * 30)
LONGEST_REFUSAL = 4_000
"""A refusal that repeats a huge input is of no use in a chat."""


@dataclass(frozen=True)
class Target:
    read: Callable[[str], object]
    pieces: tuple[str, ...]
    frames: tuple[str, ...] = ("…",)
    """Sound texts. `…` is where the pieces go."""
    check: Callable[[str, object], None] = lambda text, value: None
    """Asserts what holds of a text that was not refused, and of what was read."""
    longest: int = 200_000
    """As much as can reach it."""

    @property
    def texts(self):
        """Each byte picks a piece, which is many times quicker than a draw for each."""

        def text(frame, picks, noise):
            pieces = (*self.pieces, *self.pieces, *AWKWARD, noise, noise)
            return framed(frame, "".join(pieces[pick % len(pieces)] for pick in picks))

        return st.builds(text, st.sampled_from(self.frames), st.binary(max_size=16), st.text(max_size=3))

    def read_or_refuse(self, text):
        """What was read, in a list that is empty after a refusal."""
        try:
            return [self.read(text)]
        except InputError as error:
            refusal = str(error)
        assert len(refusal) < LONGEST_REFUSAL, refusal[:200]
        return []

    def holds_for(self, text):
        for value in self.read_or_refuse(text):
            self.check(text, value)


def framed(frame, filling):
    return frame.replace("…", filling)
