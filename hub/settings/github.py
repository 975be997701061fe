"""The `[github]` table."""

from typing import Annotated

from pydantic import Field

from hub.settings.fields import Duration, Secret, Table, Url


class GitHubSettings(Table):
    """Says how the hub reaches GitHub and follows pull requests."""

    token: Secret | None = None
    """With None, the hub asks `gh auth token`."""
    api_url: Url = "https://api.github.com"
    repositories: dict[str, Annotated[str, Field(pattern=r"^[\w.-]+/[\w.-]+$")]] = {}
    """Each workspace's `owner/name`, for those whose remote's address does not give it."""
    poll: Duration = 60
    max_rounds: int = Field(5, ge=0, le=100)
    """How many turns one pull request's checks and reviews may start before a person is asked."""
