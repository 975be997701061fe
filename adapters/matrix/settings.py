"""The keys of [channels.matrix]."""

from hub.api import ChannelSettings, Secret, Url


class MatrixSettings(ChannelSettings):
    """Holds the settings of a Matrix channel."""

    homeserver: Url
    access_token: Secret
