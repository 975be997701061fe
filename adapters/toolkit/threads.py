"""What came before a message in its thread."""

from collections.abc import Sequence

from hub.api import Inbound


def first_and_last(messages: Sequence[Inbound], limit: int) -> list[Inbound]:
    """The opening message says what the thread is about, so it outlasts those in the middle."""
    return [*messages[:1], *messages[max(1, len(messages) - limit + 1) :]][:limit]
