"""The keys of [channels.feishu]."""

from pydantic import Field

from hub.api import ChannelSettings, Secret, Url


class FeishuSettings(ChannelSettings):
    """Holds the settings of a Feishu or Lark channel."""

    app_id: str = Field(min_length=1)
    app_secret: Secret
    api_url: Url = "https://open.feishu.cn"
    """Lark's is https://open.larksuite.com."""
