"""What an adapter may tell `init` and `doctor` about its platform."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

CredentialCheck = Callable[[str, Mapping[str, object]], Awaitable[str]]
"""Takes the secret and the channel's other keys, and says what it found, such as the bot's name.

It raises ChannelError, with what to do, if the secret is wrong or lacks a right. It only reads, and takes no message,
as a hub may be running with the same secret.
"""


@dataclass(frozen=True, slots=True)
class Credential:
    """Describes one secret that a channel needs, and how to check it."""

    key: str
    """Its key in the channel's table of the settings."""
    where: str
    """How a person gets it."""
    check: CredentialCheck


@dataclass(frozen=True, slots=True)
class Guide:
    """Describes how to set a platform up."""

    steps: tuple[str, ...]
    """What to do on the platform first."""
    credentials: tuple[Credential, ...]
    own_id: str
    """How people find their id, for `allow`."""
