"""iMessage, through a BlueBubbles server on a Mac."""

from adapters.imessage.settings import IMessageSettings
from hub.api import Adapter, Channel, ChannelHost


def _create(settings: IMessageSettings, host: ChannelHost) -> Channel:
    from adapters.imessage.channel import IMessageChannel

    return IMessageChannel(settings, host)


ADAPTER = Adapter(IMessageSettings, _create)
