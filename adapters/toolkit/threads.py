"""What came before a message in its thread."""

from collections.abc import Sequence

from hub.api import Inbound


def first_and_last(messages: Sequence[Inbound], limit: int) -> list[Inbound]:
    """Keeps the first message, which says what the thread is about, and the latest ones up to the limit."""
    start_of_latest = max(1, len(messages) - limit + 1)
    return [*messages[:1], *messages[start_of_latest:]][:limit]
