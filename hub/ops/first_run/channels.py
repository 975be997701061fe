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
    def __init__(self, kind: str) -> None:
        adapter = load_adapter(kind)
        self.kind = kind
        self.guide = adapter.guide
        self._model: type[ChannelSettings] = adapter.settings
        self._fields = {field.alias or name: field for name, field in self._model.model_fields.items()}
        self._credentials = {each.key: each for each in self.guide.credentials} if self.guide else {}
        self.values: dict[str, Any] = {}

    def questions(self) -> dict[str, str]:
        """The keys to ask for, with where each is found. Secrets come last, as checking them takes the others."""
        required = {key: "" for key, field in self._fields.items() if field.is_required()}
        asked = required | {key: credential.where for key, credential in self._credentials.items()}
        return {key: asked[key] for key in sorted(asked, key=self.is_secret)}

    def is_required(self, key: str) -> bool:
        return bool(self._fields[key].is_required())

    def is_secret(self, key: str) -> bool:
        return _holds(self._fields[key].annotation, SecretStr)

    def secret_keys(self) -> list[str]:
        return [*filter(self.is_secret, self._fields)]

    def variable(self, key: str) -> str:
        return re.sub(r"\W", "_", f"{self.kind}_{key}").upper()

    def set(self, key: str, text: str) -> None:
        if key not in self._fields:
            raise InputError(f"A {self.kind} channel has no key {key!r}. It has: {', '.join(self._fields)}.")
        is_list = get_origin(self._fields[key].annotation) is tuple
        self.values[key] = [part.strip() for part in text.split(",") if part.strip()] if is_list else text.strip()

    def check_secret(self, key: str) -> str | None:
        """What the platform said of it, where the adapter can ask. Raises ChannelError."""
        if key not in self._credentials or key not in self.values:
            return None
        defaults = {name: field.default for name, field in self._fields.items() if not field.is_required()}
        return asyncio.run(check_credential(self._credentials[key], self.values[key], defaults | self.values))

    def settings(self) -> ChannelSettings:
        return validate_table(self._model, {"kind": self.kind} | self.values, "init", ("channels", self.kind))

    def check_connection(self) -> str | None:
        """Stands in where the adapter has no checks of its own. Raises ChannelError."""
        if self.guide:
            return None
        if problem := asyncio.run(try_connecting(self.kind, self.settings(), Clock())):
            raise ChannelError(problem)
        return "It connects."


def _holds(annotation: object, kind: type) -> bool:
    return annotation is kind or any(_holds(inner, kind) for inner in get_args(annotation))
