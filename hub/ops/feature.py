"""What an operator needs of a running hub: reloading, retention and metrics."""

import asyncio
import hmac
import logging
from dataclasses import asdict

from aiohttp import web

from hub.core.tasks import Tasks
from hub.engine.engine import Engine
from hub.engine.feature import Feature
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

_FIRST_SWEEP = 600
_SWEEP_EVERY = 86400
_LAUNCHD_LOG_BYTES = 1_000_000


class Care:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._tasks = Tasks()
        self.reloader = Reloader(engine)
        self.retention = Retention(engine)
        engine.server.app.router.add_get("/metrics", self._metrics)
        engine.server.api.route("POST", "/reload", "Read the settings again, and apply what can be")(self._reload)
        engine.server.api.route("GET", "/connections", "Each channel's problem, empty while connected")(
            self._connections
        )
        engine.services.insert(0, DatabaseChange(engine))
        engine.services.append(self)

    async def start(self) -> None:
        await asyncio.to_thread(clear_killed_backup, self._engine.home)
        self._tasks.start(self._keep_sweeping())
        self._tasks.start(ClockWatch(self._engine).keep_watching())

    async def close(self) -> None:
        await self._tasks.close()

    async def _keep_sweeping(self) -> None:
        await self._engine.clock.sleep(_FIRST_SWEEP)
        while True:
            try:
                await asyncio.to_thread(clear_killed_backup, self._engine.home)
                await self.retention.sweep()
                await asyncio.to_thread(rotate, launchd_log(self._engine.home), _LAUNCHD_LOG_BYTES)
            except Exception:
                log.exception("The removal of old data failed, and is tried again tomorrow.")
            await self._engine.clock.sleep(_SWEEP_EVERY)

    async def _reload(self, call: Call) -> object:
        return asdict(await self.reloader.reload())

    async def _connections(self, call: Call) -> object:
        return {name: link.problem for name, link in self._engine.links.items()}

    async def _metrics(self, request: web.Request) -> web.Response:
        if not hmac.compare_digest(bearer_token(request).encode(errors="replace"), self._engine.token.encode()):
            return unauthorized()
        return await scrape(self._engine)


def build(engine: Engine) -> Feature:
    care = Care(engine)
    return Feature(name="ops", provides=[care.reloader, care.retention])
