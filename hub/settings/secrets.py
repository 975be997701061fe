"""Which values in the settings must never be shown."""

import os
from collections.abc import Iterator

from pydantic import BaseModel, SecretStr

from hub.core.redaction import is_a_place, secrets_among
from hub.settings.schema import Settings
from hub.settings.variables import Variables

_SHORTEST_UNNAMED = 12


def configured_secrets(settings: Settings, variables: Variables) -> set[str]:
    tables = [agent.env for agent in settings.agents.values()] + [place.env for place in settings.workspaces.values()]
    given = [pair for table in tables for pair in table.items()]
    # A value that the operator keeps out of the file, and that is no path or plain URL, is secret whatever its name.
    kept_out = {
        value
        for _, value in given
        if value in variables.used.values() and len(value) >= _SHORTEST_UNNAMED and not is_a_place(value)
    }
    # Presets pass their model's key on from the hub's own environment.
    inherited = [(name, value) for name, value in os.environ.items() if name.endswith(("_API_KEY", "_TOKEN"))]
    marked = [("", value) for value in _marked(settings)]
    named = [*marked, *given, *variables.used.items(), *variables.from_file.items(), *inherited]
    return {*_marked(settings), *kept_out, *secrets_among(named)}


def _marked(value: object) -> Iterator[str]:
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, BaseModel | dict):
        for item in dict(value).values():
            yield from _marked(item)
