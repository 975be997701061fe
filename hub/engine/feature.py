"""What a feature declares. Its `feature.py` has `build(engine) -> Feature`, and the engine installs the result."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol

from aiohttp import web

from hub.core.commands import Command, Handler, Topic
from hub.core.events import EventT, Subscriber
from hub.core.extensions import Extension
from hub.core.turns import Role
from hub.engine.http.routing import Route
from hub.engine.mcp.registry import Tool
from hub.engine.turns.kinds import TurnKind
from hub.engine.turns.run import TurnHandler


class Service(Protocol):
    """Something that runs for as long as the hub does. It starts when the database is open, before any turn runs."""

    async def start(self) -> None: ...

    async def close(self) -> None: ...


@dataclass(frozen=True)
class ButtonHandler:
    """Handles clicks on the buttons whose token is `prefix:…`."""

    prefix: str
    handler: Handler
    needs: Role = Role.APPROVER


@dataclass(frozen=True)
class CommandVariant:
    """Handles those calls of another feature's command whose arguments match a pattern."""

    command: str
    arguments: re.Pattern[str]
    handler: Handler


@dataclass(frozen=True)
class Subscription(Generic[EventT]):
    """Calls the subscriber after each event of a class has been committed."""

    event: type[EventT]
    subscriber: Subscriber[EventT]


@dataclass(frozen=True, kw_only=True)
class Feature:
    """All that one feature adds to the hub."""

    name: str
    commands: Mapping[Topic, Sequence[Command]] = field(default_factory=dict)
    """Chat commands, under their headings in `!help`."""
    command_variants: Sequence[CommandVariant] = ()
    buttons: Sequence[ButtonHandler] = ()
    tools: Sequence[Tool[Any]] = ()
    """What agents may call on the hub's MCP server."""
    routes: Sequence[Route[Any]] = ()
    """Routes of the HTTP API, which checks each caller's token or sign-in."""
    open_routes: Sequence[web.AbstractRouteDef] = ()
    """Routes outside the API. Each must authenticate its callers itself."""
    turn_kinds: Mapping[TurnKind[Any, Any], TurnHandler] = field(default_factory=dict)
    extensions: Sequence[Extension[Any]] = ()
    subscriptions: Sequence[Subscription[Any]] = ()
    services: Sequence[Service] = ()
    """Started in this order, and closed in the opposite one."""
    provides: Sequence[object] = ()
    """Objects that later features get with `engine.provided(Class)`. Their classes are in the feature's `api.py`."""
