"""`[github]`."""

from typing import Annotated

from pydantic import Field

from hub.settings.fields import Duration, Secret, Table, Url


class GitHubSettings(Table):
    token: Secret | None = None
    """None asks `gh auth token`."""
    api_url: Url = "https://api.github.com"
    repositories: dict[str, Annotated[str, Field(pattern=r"^[\w.-]+/[\w.-]+$")]] = {}
    """By workspace, as `owner/name`, where the remote's address does not tell."""
    poll: Duration = 60
    max_rounds: int = Field(5, ge=0, le=100)
    """Turns that one pull request's checks and reviews may start before a person is asked."""
