"""A message, which events and the history describe in two ways, and the text and files in it."""

import json
import mimetypes
import re
from dataclasses import dataclass

from adapters.toolkit.rest import Json
from hub.api import Attachment

_PLACEHOLDER = re.compile(r"(@_user_\d+|@_all)( ?)")
_FILE_NAMES = {"file": "file", "media": "video.mp4", "audio": "voice.opus"}


@dataclass(frozen=True, slots=True)
class FeishuMessage:
    """Holds one message, whether it came in an event or from the history."""

    id: str
    chat: str
    created: int
    """When it was sent, in milliseconds by Feishu's clock."""
    sender: str
    """A person's open id, or an app's id."""
    from_person: bool
    kind: str
    content: Json
    mentions: dict[str, tuple[str, str]]
    """The id and the name behind each placeholder in the text."""
    root: str | None
    parent: str | None
    thread_id: str | None

    @classmethod
    def from_event(cls, event: Json) -> "FeishuMessage":
        message = event["message"]
        sender = event["sender"]
        return cls.from_item(
            message
            | {
                "msg_type": message["message_type"],
                "body": message,
                "sender": sender | {"id": sender["sender_id"].get("open_id")},
                "mentions": [each | {"id": each["id"].get("open_id")} for each in message.get("mentions") or ()],
            }
        )

    @classmethod
    def from_item(cls, item: Json) -> "FeishuMessage":
        sender = item.get("sender") or {}
        return cls(
            item["message_id"],
            item["chat_id"],
            int(item["create_time"]),
            sender.get("id") or "",
            sender.get("sender_type") == "user",
            item["msg_type"],
            _parsed((item.get("body") or {}).get("content")),
            {each["key"]: (each["id"], each.get("name", "")) for each in item.get("mentions") or ()},
            item.get("root_id") or None,
            item.get("parent_id") or None,
            item.get("thread_id") or None,
        )

    def opens_with_mention(self) -> bool:
        opening = _PLACEHOLDER.match(self._raw_text().lstrip())
        return bool(opening and opening[1] in self.mentions)

    def text(self, bot_id: str) -> str:
        def named(placeholder: re.Match[str]) -> str:
            if placeholder[1] not in self.mentions:
                return placeholder[0].replace("@_all", "@all")
            person, name = self.mentions[placeholder[1]]
            return "" if person == bot_id else f"@{name}{placeholder[2]}"

        return _PLACEHOLDER.sub(named, self._raw_text()).strip()

    def attachments(self) -> tuple[Attachment, ...]:
        parts = [self.content | {"tag": self.kind}, *(element for line in self._lines() for element in line)]
        return tuple(filter(None, map(self._attachment, parts)))

    def _attachment(self, part: Json) -> Attachment | None:
        if part.get("tag") in ("image", "img") and part.get("image_key"):
            return Attachment("image.png", f"image {self.id} {part['image_key']}", "image/png")
        if part.get("tag") in _FILE_NAMES and part.get("file_key"):
            name = part.get("file_name") or _FILE_NAMES[part["tag"]]
            media_type = mimetypes.guess_type(name)[0] or "application/octet-stream"
            return Attachment(name, f"file {self.id} {part['file_key']}", media_type)
        return None

    def _raw_text(self) -> str:
        if self.kind == "text":
            return str(self.content.get("text", ""))
        lines = [self.content.get("title"), *("".join(map(_element, line)) for line in self._lines())]
        return "\n".join(line for line in lines if isinstance(line, str))

    def _lines(self) -> list[list[Json]]:
        """Returns the lines of a rich text message, or of a card as the history simplifies it."""
        lines = self.content.get("content") or self.content.get("elements")
        return [line for line in lines if isinstance(line, list)] if isinstance(lines, list) else []


def _parsed(content: str | None) -> Json:
    """Parses a message's content. A recalled or forwarded message has plain words in place of JSON, and gives `{}`."""
    try:
        parsed = json.loads(content or "")
    except ValueError:
        return {}
    return parsed if isinstance(parsed, dict) else {}


def _element(element: Json) -> str:
    text = str(element.get("text") or "")
    match element.get("tag"):
        case "at":
            return str(element.get("user_id", ""))
        case "a" if element.get("href", text) != text:
            return f"[{text}]({element['href']})"
        case "code_block":
            return f"```{str(element.get('language') or '').lower()}\n{text.rstrip()}\n```"
        case "emotion":
            return f":{element.get('emoji_type')}:"
    return text
