"""Applies changed settings to a running hub."""

import asyncio
import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase

from pydantic import BaseModel

from hub.core.errors import InputError
from hub.engine.engine import Engine
from hub.settings.loading import load_settings
from hub.settings.schema import Settings
from hub.settings.secrets import configured_secrets
from hub.settings.variables import Variables

log = logging.getLogger(__name__)

_LIVE = (
    *("hooks", "policy.*", "budget.*", "approvals.*", "retention.*", "fleet.*", "proof.attempts", "server.drain"),
    *(f"channels.*.{key}" for key in ("allow", "owners", "askers", "pairing")),
    *(f"workspaces.*.{key}" for key in ("mode", "allow", "deny", "daily_usd")),
)
"""The keys that the hub's parts read at each use."""


@dataclass(frozen=True, slots=True)
class Reloaded:
    applied: tuple[str, ...]
    needs_restart: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class _Change:
    key: str
    table: BaseModel | None
    """None where a whole table came or went."""
    field: str = ""
    value: object = None


class Reloader:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._lock = asyncio.Lock()
        self._had_file = os.path.lexists(engine.home.config)

    async def reload(self) -> Reloaded:
        """Raises InputError, and changes nothing, if the file is wrong."""
        engine = self._engine
        async with self._lock:
            try:
                wanted, secrets = await asyncio.to_thread(self._read)
            except InputError as error:
                raise InputError(engine.redactor.mask(f"{error}\nThe hub goes on with its old settings.")) from None
            engine.redactor.add(secrets)
            applied = []
            waiting = []
            for change in list(_changes(engine.settings, wanted, "")):
                if change.table is not None and self._is_live(change, wanted):
                    # Every part holds these same tables. They are frozen so that this stays their only writer.
                    vars(change.table)[change.field] = change.value
                    applied.append(change.key)
                else:
                    waiting.append(change.key)
            await engine.people.reload()
            await engine.permissions.start()
        log.info("The settings were read again. Applied: %s.", ", ".join(applied) or "nothing")
        if waiting:
            log.warning("These changes need a restart: %s.", ", ".join(waiting))
        return Reloaded(tuple(applied), tuple(waiting))

    def _read(self) -> tuple[Settings, set[str]]:
        home = self._engine.home
        if self._had_file and not os.path.lexists(home.config):
            raise InputError(f"{home.config} is gone, and the defaults would lack your rules and caps. Put it back.")
        variables = Variables(home)
        settings = load_settings(home, variables)
        return settings, configured_secrets(settings, variables)

    def _is_live(self, change: _Change, wanted: Settings) -> bool:
        if change.key == "approvals.notify" and (notify := wanted.approvals.notify):
            return notify.channel in self._engine.links
        return any(fnmatchcase(change.key, pattern) for pattern in _LIVE)


def _changes(old: BaseModel, new: BaseModel, at: str) -> Iterator[_Change]:
    for field, about in type(old).model_fields.items():
        key = at + (about.alias or field)
        before = getattr(old, field)
        after = getattr(new, field)
        if isinstance(before, BaseModel) and type(before) is type(after):
            yield from _changes(before, after, f"{key}.")
        elif not at and isinstance(before, dict):
            for name in before | after:
                if type(before.get(name)) is type(after.get(name)):
                    yield from _changes(before[name], after[name], f"{key}.{name}.")
                else:
                    yield _Change(f"{key}.{name}", None)
        elif before != after:
            yield _Change(key, old, field, after)
