"""A channel while it is being set up."""

import asyncio
import re
from typing import Any, get_args, get_origin

from pydantic import SecretStr

from hub.core.channel import ChannelError
from hub.core.clock import Clock
from hub.core.errors import InputError
from hub.ops.doctor.channels import check_credential, try_connecting
from hub.settings.channels import ChannelSettings, load_adapter
from hub.settings.tables import validate_table


class NewChannel:
    """Holds the values that `nightdesk init` has for a channel so far, and checks them with its platform."""

    def __init__(self, kind: str) -> None:
        adapter = load_adapter(kind)
        self.kind = kind
        self.guide = adapter.guide
        self._model: type[ChannelSettings] = adapter.settings
        self._fields = {field.alias or name: field for name, field in self._model.model_fields.items()}
        self._credentials = {each.key: each for each in self.guide.credentials} if self.guide else {}
        self.values: dict[str, Any] = {}

    def questions(self) -> dict[str, str]:
        """Returns the keys to ask for, with where each is found. Secrets come last: checking them needs the others."""
        required = {key: "" for key, field in self._fields.items() if field.is_required()}
        asked = required | {key: credential.where for key, credential in self._credentials.items()}
        return {key: asked[key] for key in sorted(asked, key=self.is_secret)}

    def is_required(self, key: str) -> bool:
        return bool(self._fields[key].is_required())

    def is_secret(self, key: str) -> bool:
        return _mentions_type(self._fields[key].annotation, SecretStr)

    def secret_keys(self) -> list[str]:
        return [key for key in self._fields if self.is_secret(key)]

    def variable(self, key: str) -> str:
        """Returns the name of the environment variable that holds a secret key."""
        return re.sub(r"\W", "_", f"{self.kind}_{key}").upper()

    def set(self, key: str, text: str) -> None:
        if key not in self._fields:
            raise InputError(f"A {self.kind} channel has no key {key!r}. It has: {', '.join(self._fields)}.")
        if get_origin(self._fields[key].annotation) is tuple:
            self.values[key] = [part.strip() for part in text.split(",") if part.strip()]
        else:
            self.values[key] = text.strip()

    def check_secret(self, key: str) -> str | None:
        """Returns what the platform says of a secret, or None if the adapter cannot ask. Raises ChannelError."""
        if key not in self._credentials or key not in self.values:
            return None
        defaults = {name: field.default for name, field in self._fields.items() if not field.is_required()}
        return asyncio.run(check_credential(self._credentials[key], self.values[key], defaults | self.values))

    def settings(self) -> ChannelSettings:
        return validate_table(self._model, {"kind": self.kind} | self.values, "init", ("channels", self.kind))

    def check_connection(self) -> str | None:
        """Tries a connection, for an adapter that cannot check its secrets. Raises ChannelError."""
        if self.guide:
            return None
        if problem := asyncio.run(try_connecting(self.kind, self.settings(), Clock())):
            raise ChannelError(problem)
        return "It connects."


def _mentions_type(annotation: object, kind: type) -> bool:
    return annotation is kind or any(_mentions_type(inner, kind) for inner in get_args(annotation))
