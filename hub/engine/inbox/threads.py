"""Tells a follow-up in one of the hub's threads from talk that went before the hub was called in."""

from datetime import datetime

from hub.core.messages import Addressee
from hub.store.models import InboxRow, Session, Turn


async def is_follow_up(row: InboxRow, is_backlog: bool) -> bool:
    """Whether the thread had a session when the message was written. A channel may deliver it much later."""
    first = await Session.filter(address=row.address).order_by("created_at").first()
    if not first:
        return False
    if row.written_at is None:
        return True
    if called_in := await _called_in_at(first):
        return row.written_at >= called_in
    # The hub began this work itself. Its clock may differ from the platform's, which must not cost a live message.
    return not is_backlog or row.written_at >= first.created_at


async def _called_in_at(session: Session) -> datetime | None:
    """Returns when the message that opened the session was written. That message may have come late too."""
    earlier = InboxRow.filter(address=session.address, received_at__lte=session.created_at, written_at__isnull=False)
    turn = await Turn.filter(session_id=session.id).order_by("id").only("id", "key").first()
    opener = await earlier.filter(key=turn.key).first() if turn else None
    # A command opens a session with no turn of its own.
    opener = opener or await earlier.exclude(addressee=Addressee.OTHER).order_by("id").first()
    return opener.written_at if opener else None
