"""WeCom, through an AI bot's outbound WebSocket."""

from importlib.util import find_spec

from adapters.wecom.settings import WeComSettings
from hub.api import Adapter, Channel, ChannelHost, InputError


def _create(settings: WeComSettings, host: ChannelHost) -> Channel:
    if not find_spec("cryptography"):
        raise InputError("WeCom needs cryptography, which is not installed. Install nightdesk[wecom], and start again.")
    from adapters.wecom.channel import WeComChannel

    return WeComChannel(settings, host)


ADAPTER = Adapter(WeComSettings, _create)
