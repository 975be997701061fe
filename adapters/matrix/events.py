"""Room events. Their content is whatever a room's member sent, so its shape is checked."""

import logging
from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import BaseModel, Field, ValidationError

log = logging.getLogger(__name__)

MESSAGE = "m.room.message"
REACTION = "m.reaction"
REDACTION = "m.room.redaction"
MEMBER = "m.room.member"
ENCRYPTED = "m.room.encrypted"
THREAD = "m.thread"
REPLACE = "m.replace"
ANNOTATION = "m.annotation"
POST_KEY = "nightdesk.key"
BUTTON_TOKEN = "nightdesk.token"
"""Fields that the bot adds to its own events, so that the room itself remembers them."""


class Reference(BaseModel):
    event_id: str = ""


class Relation(Reference):
    rel_type: str = ""
    key: str = ""
    is_falling_back: bool = False
    in_reply_to: Reference | None = Field(None, alias="m.in_reply_to")


class Mentions(BaseModel):
    user_ids: list[str] = []


class FileInfo(BaseModel):
    mimetype: str | None = None
    size: int | None = None


class Content(BaseModel):
    msgtype: str = ""
    body: str = ""
    formatted_body: str | None = None
    filename: str | None = None
    url: str | None = None
    info: FileInfo | None = None
    membership: str = ""
    is_direct: bool | None = None
    redacts: str | None = None
    mentions: Mentions | None = Field(None, alias="m.mentions")
    relates_to: Relation | None = Field(None, alias="m.relates_to")
    new_content: "Content | None" = Field(None, alias="m.new_content")
    post_key: str = Field("", alias=POST_KEY)
    button_token: str = Field("", alias=BUTTON_TOKEN)

    @property
    def relation(self) -> Relation:
        return self.relates_to or Relation()


class MatrixEvent(BaseModel):
    type: str
    sender: str
    content: Content
    event_id: str = ""
    """An invitation's events have none."""
    origin_server_ts: int = 0
    state_key: str | None = None
    redacts: str | None = None
    """Where rooms before version 11 have it."""
    unsigned: dict[str, Any] = {}

    @property
    def thread(self) -> str | None:
        relation = self.content.relation
        return relation.event_id or None if relation.rel_type == THREAD else None

    @property
    def latest(self) -> Content:
        """As its author last edited it, where the homeserver sends that edit along."""
        edit = self.unsigned.get("m.relations", {}).get(REPLACE, {})
        edits = readable([edit] if "content" in edit else [])
        return next((each.content.new_content for each in edits if each.sender == self.sender), None) or self.content

    @property
    def earlier_membership(self) -> str | None:
        return (self.unsigned.get("prev_content") or {}).get("membership")

    def makes(self, user: str, membership: str) -> bool:
        """Whether it changes the person's membership to that. A new display name does not."""
        return (self.type, self.state_key, self.content.membership) == (
            MEMBER,
            user,
            membership,
        ) and self.earlier_membership != membership


def readable(events: Iterable[object]) -> Iterator[MatrixEvent]:
    for event in events:
        try:
            yield MatrixEvent.model_validate(event)
        except ValidationError as error:
            log.warning("Skipped a Matrix event with a malformed %s.", error.errors()[0]["loc"])
