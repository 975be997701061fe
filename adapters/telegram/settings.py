"""The keys of [channels.telegram]."""

from hub.api import ChannelSettings, Secret, Url


class TelegramSettings(ChannelSettings):
    """Holds the settings of a Telegram channel."""

    token: Secret
    api_url: Url = "https://api.telegram.org"
