"""The rows of the Mac's message database as the hub's messages."""

import re
from dataclasses import replace

from adapters.imessage.client import BlueBubblesClient
from adapters.toolkit.rest import Json
from adapters.toolkit.times import moment
from hub.api import Address, Addressee, Attachment, Inbound, Sender

SERVICE = "iMessage"
_DIRECT = ";-;"
"""In a chat's id. A group's has `;+;`."""
_ATTACHMENT_PLACE = "\ufffc"


class IMessageReader:
    def __init__(self, client: BlueBubblesClient, channel: str, wake_word: str) -> None:
        self._client = client
        self._channel = channel
        self._wake_word = re.compile(rf"\A@?{re.escape(wake_word)}(?:[\s,:]+|\Z)", re.IGNORECASE)

    async def read(self, row: Json) -> Inbound | None:
        text = text_of(row)
        attachments = _attachments(row)
        if not _is_spoken(row) or not (text or attachments):
            return None
        chat = row["chats"][0]["guid"]
        sender = row["handle"]["address"]
        text, woken = self._wake_word.subn("", text)
        private = _DIRECT in chat
        message = Inbound(
            row["guid"],
            Address(self._channel, chat),
            Sender(sender),
            text,
            Addressee.HUB if private or woken else Addressee.NOBODY,
            private,
            attachments=attachments,
            written_at=moment(row.get("dateCreated"), per_second=1000),
        )
        quoted = await self._client.message(guid) if (guid := row.get("threadOriginatorGuid")) else None
        if not quoted:
            return message
        if quoted.get("isFromMe"):
            message = replace(message, addressee=Addressee.HUB)
        elif message.addressee is Addressee.NOBODY:
            message = replace(message, addressee=Addressee.OTHER)
        return replace(message, quoted=text_of(quoted))


def text_of(row: Json) -> str:
    return str(row.get("text") or "").replace(_ATTACHMENT_PLACE, "").strip()


def _is_spoken(row: Json) -> bool:
    """Tapbacks and changes to a group are rows too. The sender of an SMS can be forged, so it counts for nobody."""
    if row.get("isFromMe") or row.get("associatedMessageGuid") or row.get("itemType"):
        return False
    return bool(row.get("chats") and row.get("handle")) and row["handle"].get("service", SERVICE) == SERVICE


def _attachments(row: Json) -> tuple[Attachment, ...]:
    """A link's preview is a hidden attachment."""
    return tuple(
        Attachment(
            file.get("transferName") or "file",
            file["guid"],
            file.get("mimeType") or "application/octet-stream",
            file.get("totalBytes"),
        )
        for file in row.get("attachments") or ()
        if not file.get("hideAttachment")
    )
