"""Where a message belongs."""

from dataclasses import dataclass
from urllib.parse import unquote

from hub.core.errors import InputError
from hub.core.markup import beginning

MAX_ADDRESS_LENGTH = 400


@dataclass(frozen=True, slots=True)
class Address:
    """A chat, or a thread in it, on the channel of that name in the settings. The parts are opaque."""

    channel: str
    chat: str
    thread: str | None = None

    @classmethod
    def parse(cls, text: str) -> "Address":
        channel, _, place = text.strip().partition(":")
        parts = place.split("/")
        if not channel or not all(parts) or len(parts) > 2 or len(text) > MAX_ADDRESS_LENGTH or "\0" in unquote(text):
            raise InputError(
                f"{beginning(text, 80)!r} is not an address. "
                "Write channel:chat or channel:chat/thread, such as slack:C0123."
            )
        return cls(channel, *map(unquote, parts))

    def __str__(self) -> str:
        parts = [self.chat] if self.thread is None else [self.chat, self.thread]
        return f"{self.channel}:" + "/".join(part.replace("%", "%25").replace("/", "%2F") for part in parts)


def is_internal(address: Address) -> bool:
    """Whether the address belongs to the hub's own work, and to no chat. No configured channel begins with `~`."""
    return address.channel.startswith("~")
