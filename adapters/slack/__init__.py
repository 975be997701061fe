"""Slack, over Socket Mode or HTTP. The SDK is imported only when a channel is created."""

from adapters.slack.guide import GUIDE
from adapters.slack.settings import SlackSettings
from hub.api import Adapter, Channel, ChannelHost


def _create(settings: SlackSettings, host: ChannelHost) -> Channel:
    from adapters.slack.channel import SlackChannel

    return SlackChannel(settings, host)


ADAPTER = Adapter(SlackSettings, _create, GUIDE)
