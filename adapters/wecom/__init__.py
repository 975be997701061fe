"""WeCom, through an AI bot's outbound WebSocket."""

from adapters.wecom.settings import WeComSettings
from hub.api import Adapter, Channel, ChannelHost, require_extra


def _create(settings: WeComSettings, host: ChannelHost) -> Channel:
    require_extra("wecom", "cryptography", "WeCom")
    from adapters.wecom.channel import WeComChannel

    return WeComChannel(settings, host)


ADAPTER = Adapter(WeComSettings, _create)
