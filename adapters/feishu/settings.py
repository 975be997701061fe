"""The keys of [channels.feishu]."""

from pydantic import Field

from hub.api import ChannelSettings, Secret, Url


class FeishuSettings(ChannelSettings):
    app_id: str = Field(min_length=1)
    app_secret: Secret
    api_url: Url = "https://open.feishu.cn"
    """Lark's is https://open.larksuite.com."""
