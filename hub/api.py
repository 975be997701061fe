"""The public Python surface, for adapters and plug-ins. Everything else in `hub` is internal."""

from hub.core.address import Address
from hub.core.channel import (
    Action,
    Capabilities,
    Channel,
    ChannelError,
    ChannelHost,
    HttpRequest,
    HttpResponse,
    MessageGone,
    Pace,
    Post,
    RateLimited,
    Undeliverable,
    Upload,
)
from hub.core.clock import Clock
from hub.core.document import Block, BlockKind, Document, Span, Style, utf16_length
from hub.core.errors import InputError, NightdeskError
from hub.core.messages import Addressee, Button, Click, File, Inbound, Reply, Sender
from hub.settings.channels import Adapter, ChannelSettings
from hub.settings.fields import Duration, Secret, Url

__all__ = [
    "Action",
    "Adapter",
    "Address",
    "Addressee",
    "Block",
    "BlockKind",
    "Button",
    "Capabilities",
    "Channel",
    "ChannelError",
    "ChannelHost",
    "ChannelSettings",
    "Click",
    "Clock",
    "Document",
    "Duration",
    "File",
    "HttpRequest",
    "HttpResponse",
    "Inbound",
    "InputError",
    "MessageGone",
    "NightdeskError",
    "Pace",
    "Post",
    "RateLimited",
    "Reply",
    "Secret",
    "Sender",
    "Span",
    "Style",
    "Undeliverable",
    "Upload",
    "Url",
    "utf16_length",
]
