"""Feishu and Lark, through a custom app's outbound WebSocket."""

from adapters.feishu.settings import FeishuSettings
from hub.api import Adapter, Channel, ChannelHost, InputError


def _create(settings: FeishuSettings, host: ChannelHost) -> Channel:
    try:
        from adapters.feishu.channel import FeishuChannel
    except ModuleNotFoundError as error:
        raise InputError(f"Feishu needs protobuf ({error}). Install nightdesk[feishu], and start again.") from None
    return FeishuChannel(settings, host)


ADAPTER = Adapter(FeishuSettings, _create)
