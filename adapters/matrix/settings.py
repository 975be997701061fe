"""The keys of [channels.matrix]."""

from hub.api import ChannelSettings, Secret, Url


class MatrixSettings(ChannelSettings):
    homeserver: Url
    access_token: Secret
