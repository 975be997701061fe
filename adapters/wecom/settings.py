"""The keys of [channels.wecom]."""

from pydantic import Field

from hub.api import ChannelSettings, Secret, Url


class WeComSettings(ChannelSettings):
    """Holds the settings of a WeCom channel."""

    bot_id: str = Field(min_length=1)
    secret: Secret
    bot_name: str = ""
    """WeCom does not say where in a text the bot is mentioned. Without this, a name is taken to be one word."""
    socket_url: Url = "wss://openws.work.weixin.qq.com"
