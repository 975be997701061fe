"""The operator's routes: reloading the settings, the channels' connections, and metrics."""

import hmac
from collections.abc import Mapping
from typing import Any

from aiohttp import web

from hub.engine.http.access import bearer_token
from hub.engine.http.routing import Call, Route
from hub.engine.http.server import database_away, unauthorized
from hub.engine.outbox.connection import ChannelConnection
from hub.ops.metrics import Metrics
from hub.ops.reloading import Reloader, ReloadResult
from hub.store.outage import store_problem

_PROMETHEUS_TEXT = "text/plain; version=0.0.4; charset=utf-8"


class OpsRoutes:
    """Handles the HTTP calls with which the operator watches and reloads the hub."""

    def __init__(
        self, reloader: Reloader, metrics: Metrics, connections: Mapping[str, ChannelConnection], token: str
    ) -> None:
        self._reloader = reloader
        self._metrics = metrics
        self._connections = connections
        self._token = token

    def api_routes(self) -> list[Route[Any]]:
        return [
            Route(
                "POST", "/reload", "Read the settings again, and apply what can be", self._reload, response=ReloadResult
            ),
            Route(
                "GET",
                "/connections",
                "Each channel's problem, empty while connected",
                self._connection_problems,
                response=dict[str, str],
            ),
        ]

    def open_routes(self) -> list[web.RouteDef]:
        """Prometheus expects `/metrics` at the root, outside the API."""
        return [web.get("/metrics", self._scrape)]

    async def _reload(self, call: Call) -> ReloadResult:
        return await self._reloader.reload()

    async def _connection_problems(self, call: Call) -> dict[str, str]:
        return {name: connection.problem for name, connection in self._connections.items()}

    async def _scrape(self, request: web.Request) -> web.Response:
        given_token = bearer_token(request).encode(errors="replace")
        if not hmac.compare_digest(given_token, self._token.encode()):
            return unauthorized()
        if store_problem():
            return database_away()
        return web.Response(body=await self._metrics.render(), headers={"Content-Type": _PROMETHEUS_TEXT})
