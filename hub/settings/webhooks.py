"""The settings of a webhook."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, WithJsonSchema, field_validator, model_validator

from hub.core.toolcalls import Mode
from hub.settings.fields import AddressField, Duration, Secret, Table, Trimmed, Url

WebhookKind = Literal["github", "gitlab", "standard", "alertmanager", "sentry", "bearer"]
Template = Annotated[str, Field(max_length=10_000)]
Conditions = Annotated[
    dict[str, JsonValue], WithJsonSchema({"type": "object", "additionalProperties": {"type": "string"}})
]
"""Agents are told that the values are text, as a model's API may refuse a tool schema with an untyped value."""


class WebhookRequest(Table):
    """Holds the part of a webhook's settings that can be asked for in chat."""

    kind: WebhookKind
    events: tuple[Trimmed, ...] = Field((), max_length=100, description="Such as pull_request.opened. Empty takes all.")
    when: Conditions = Field({}, max_length=100, description="Dotted paths, and the values they must have.")
    key: Template | None = Field(None, description="Template. Deliveries with the same key share a session.")
    ref: Template | None = Field(None, description="Template. The commit or branch to work on.")
    prompt: Template | None = Field(None, description="A Jinja template, with `payload` and `event`.")
    campaign: str | None = Field(None, min_length=1, max_length=500, description="A plan file to run instead.")
    verify: bool = Field(False, description="Run the workspace's checks instead.")
    budget_usd: float | None = Field(None, gt=0, allow_inf_nan=False, description="For each delivery.")

    @model_validator(mode="after")
    def _has_one_action(self) -> Self:
        actions = [action for action in (self.prompt, self.campaign, self.verify) if action]
        if len(actions) > 1:
            raise ValueError("Give it only one of prompt, campaign and verify.")
        return self


class WebhookRules(WebhookRequest):
    """Adds to a request the keys that only the operator may set."""

    workspace: str | None = None
    mode: Mode = Mode.CAREFUL
    deliver_to: AddressField | None = None
    url: Template | None = None
    url_pattern: Url | None = None
    time: Duration | None = None
    per_minute: int = Field(60, gt=0, le=100_000)

    @field_validator("url_pattern")
    @classmethod
    def _names_a_site(cls, pattern: str | None) -> str | None:
        if not pattern:
            return pattern
        host = re.split("[/:]", pattern)[3]
        if "*" in host.rpartition(".")[2]:
            raise ValueError('Its host must end in a fixed name, as in "https://*.preview.example.org".')
        return pattern

    @model_validator(mode="after")
    def _fits_its_action(self) -> Self:
        if self.url and not self.verify:
            raise ValueError("Its url is for a verification. Add verify = true.")
        if self.url and "{" in self.url and not self.url_pattern:
            raise ValueError('A URL from a payload needs a url_pattern, such as "https://*.preview.example.org".')
        if self.campaign and (self.budget_usd or self.time):
            raise ValueError("A campaign's limits belong in its plan's front matter. Move budget_usd and time there.")
        return self

    @property
    def templates(self) -> dict[str, str]:
        named = {"key": self.key, "ref": self.ref, "prompt": self.prompt, "url": self.url}
        return {name: source for name, source in named.items() if source}


class WebhookSettings(WebhookRules):
    """A `[webhooks.NAME]` table holds a webhook's rules and its secret."""

    secret: Secret
