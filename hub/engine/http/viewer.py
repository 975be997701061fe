"""Who is calling the API, and whose work they may see."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from hub.core.turns import Asker, Audience, Role
from hub.settings.loading import LOCAL_CHANNELS, OPERATOR
from hub.store.models import Session, Turn


@dataclass(frozen=True, slots=True)
class Viewer:
    """Identifies a caller of the API. With no arguments it is the operator."""

    channel: str = LOCAL_CHANNELS[0]
    user: str = OPERATOR
    name: str = OPERATOR
    role: Role = Role.OWNER
    person: int | None = None

    @property
    def is_operator(self) -> bool:
        return self.channel in LOCAL_CHANNELS

    @property
    def account(self) -> str:
        return "api" if self.is_operator else f"{self.channel}:{self.user}"

    def has(self, role: Role) -> bool:
        return list(Role).index(self.role) >= list(Role).index(role)

    def sees(self, asker: Asker) -> bool:
        """Whether the viewer may see that asker's work.

        A member sees their own, and what was asked in a shared chat.
        """
        is_shared = asker.audience is Audience.SHARED and asker.address.channel not in LOCAL_CHANNELS
        return self.is_operator or is_shared or (asker.person is not None and asker.person == self.person)


async def sessions_seen(viewer: Viewer, ids: Collection[str]) -> set[str]:
    """Returns those of the sessions that the viewer may see.

    One private turn makes a whole session private to its asker, because the agent carries it into the other turns.
    """
    if viewer.is_operator or not ids:
        return set(ids)
    sessions = await Session.filter(id__in=ids).only("id", "address", "audience")
    shared = {each.id for each in sessions if viewer.sees(Asker("", each.address, audience=each.audience))}
    private_turns = Turn.filter(session_id__in=ids, audience=Audience.PRIVATE).distinct()
    askers = await private_turns.values_list("session_id", "person")
    private = {session for session, _ in askers}
    own = {session for session, person in askers if person == viewer.person}
    return (shared - private) | own


async def turns_seen(viewer: Viewer, turns: Sequence[Turn]) -> list[Turn]:
    """Returns those of the turns that the viewer may see."""
    sessions = await sessions_seen(viewer, {turn.session_id for turn in turns})
    return [turn for turn in turns if turn.session_id in sessions and viewer.sees(turn.asker)]
