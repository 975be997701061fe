"""Feishu and Lark, through a custom app's outbound WebSocket."""

from adapters.feishu.settings import FeishuSettings
from hub.api import Adapter, Channel, ChannelHost, require_extra


def _create(settings: FeishuSettings, host: ChannelHost) -> Channel:
    require_extra("feishu", "google.protobuf", "Feishu")
    from adapters.feishu.channel import FeishuChannel

    return FeishuChannel(settings, host)


ADAPTER = Adapter(FeishuSettings, _create)
