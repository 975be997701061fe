"""The keys of [channels.imessage]."""

from typing import Literal

from pydantic import Field

from hub.api import ChannelSettings, Duration, Secret, Url


class IMessageSettings(ChannelSettings):
    """Holds the settings of an iMessage channel."""

    server: Url
    password: Secret
    wake_word: str = Field("nightdesk", pattern=r"^\S(.{0,62}\S)?$")
    """In a group chat, a message that starts with this word is for the hub."""
    poll_every: Duration = 2
    method: Literal["apple-script", "private-api"] = "apple-script"
