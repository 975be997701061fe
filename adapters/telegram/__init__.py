"""Telegram, by long polling."""

from adapters.telegram.guide import GUIDE
from adapters.telegram.settings import TelegramSettings
from hub.api import Adapter, Channel, ChannelHost


def _create(settings: TelegramSettings, host: ChannelHost) -> Channel:
    from adapters.telegram.channel import TelegramChannel

    return TelegramChannel(settings, host)


ADAPTER = Adapter(TelegramSettings, _create, GUIDE)
