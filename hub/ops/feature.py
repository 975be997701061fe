"""What an operator needs of a running hub: reloading, retention and metrics."""

import asyncio
import hmac
import logging
from dataclasses import asdict

from aiohttp import web

from hub.core.tasks import Tasks
from hub.engine.engine import Road
from hub.engine.http.access import bearer_token
from hub.engine.http.routing import Call
from hub.engine.http.server import unauthorized
from hub.ops.backup.drafts import clear_killed_backup
from hub.ops.clock_watch import ClockWatch
from hub.ops.database_change import DatabaseChange
from hub.ops.metrics import scrape
from hub.ops.old_files import rotate
from hub.ops.reloading import Reloader
from hub.ops.retention import Retention
from hub.ops.units import launchd_log

log = logging.getLogger(__name__)

_FIRST_SWEEP, _SWEEP_EVERY = 600, 86400
_LAUNCHD_LOG_BYTES = 1_000_000


class Care:
    def __init__(self, road: Road) -> None:
        self._road, self._tasks = road, Tasks()
        self.reloader, self.retention = Reloader(road), Retention(road)
        road.server.app.router.add_get("/metrics", self._metrics)
        road.server.api.route("POST", "/reload", "Read the settings again, and apply what can be")(self._reload)
        road.server.api.route("GET", "/connections", "Each channel's problem, empty while connected")(self._connections)
        road.services.insert(0, DatabaseChange(road))
        road.services.append(self)

    async def start(self) -> None:
        await asyncio.to_thread(clear_killed_backup, self._road.home)
        self._tasks.start(self._keep_sweeping())
        self._tasks.start(ClockWatch(self._road).keep_watching())

    async def close(self) -> None:
        await self._tasks.close()

    async def _keep_sweeping(self) -> None:
        await self._road.clock.sleep(_FIRST_SWEEP)
        while True:
            try:
                await asyncio.to_thread(clear_killed_backup, self._road.home)
                await self.retention.sweep()
                await asyncio.to_thread(rotate, launchd_log(self._road.home), _LAUNCHD_LOG_BYTES)
            except Exception:
                log.exception("The removal of old data failed, and is tried again tomorrow.")
            await self._road.clock.sleep(_SWEEP_EVERY)

    async def _reload(self, call: Call) -> object:
        return asdict(await self.reloader.reload())

    async def _connections(self, call: Call) -> object:
        return {name: link.problem for name, link in self._road.links.items()}

    async def _metrics(self, request: web.Request) -> web.Response:
        if not hmac.compare_digest(bearer_token(request).encode(errors="replace"), self._road.token.encode()):
            return unauthorized()
        return await scrape(self._road)
