"""A Discord channel's table in the settings."""

from hub.api import ChannelSettings, Secret, Url


class DiscordSettings(ChannelSettings):
    """Holds the settings of a Discord channel."""

    token: Secret
    api_url: Url = "https://discord.com/api/v10"
    gateway_url: Url = "wss://gateway.discord.gg/"
