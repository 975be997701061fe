"""Tickets, with which a member downloads the files that their own pages show."""

from hub.engine.http.access import Authenticator
from hub.engine.http.routing import Call
from hub.engine.http.viewer import Viewer

_PURPOSE = "file"


class FileTickets:
    """Issues and checks tickets. A ticket lets one viewer download one stored file."""

    def __init__(self, authenticator: Authenticator) -> None:
        self._authenticator = authenticator

    def issue(self, viewer: Viewer, blob: str) -> str:
        return self._authenticator.sign(_PURPOSE, f"{viewer.account} {blob}")

    async def guard(self, call: Call) -> bool:
        """Guards a route whose `id` is a file, and whose query carries the `ticket`."""
        subject = f"{call.viewer.account} {call.path['id']}"
        return self._authenticator.is_signed(_PURPOSE, subject, call.query.get("ticket", ""))
