"""The keys of a Slack channel."""

from typing import Self

from pydantic import model_validator

from hub.api import ChannelSettings, Secret, Url


class SlackSettings(ChannelSettings):
    """Holds the settings of a Slack channel."""

    bot_token: Secret
    app_token: Secret | None = None
    """Set this to receive events over Socket Mode."""
    signing_secret: Secret | None = None
    """Set this to receive events over HTTP."""
    api_url: Url = "https://slack.com/api/"

    @model_validator(mode="after")
    def _can_receive(self) -> Self:
        if not (self.app_token or self.signing_secret):
            raise ValueError("Slack cannot reach the hub. Set app_token for Socket Mode, or signing_secret for HTTP.")
        return self
