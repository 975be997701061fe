"""The keys of [channels.imessage]."""

from typing import Literal

from pydantic import Field

from hub.api import ChannelSettings, Duration, Secret, Url


class IMessageSettings(ChannelSettings):
    server: Url
    password: Secret
    wake_word: str = Field("nightdesk", pattern=r"^\S(.{0,62}\S)?$")
    """Opens a message for the hub in a group chat."""
    poll_every: Duration = 2
    method: Literal["apple-script", "private-api"] = "apple-script"
