"""The routes for workers. Their token opens these alone, and most of them only for a visit that is still open."""

import asyncio
import hmac
import tempfile
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import ValidationError

from hub.core.errors import InputError
from hub.engine.http.access import bearer_token
from hub.engine.http.routing import NotFound
from hub.engine.http.server import error_response
from hub.execution.runner.local import checkpoints
from hub.execution.runner.local.checkpoints import Checkpoint, ObjectId
from hub.execution.runner.turns import Notice
from hub.store.blobs import Blobs
from hub.workers.hub_side.origins import HubRepositories
from hub.workers.hub_side.visits import Visit
from hub.workers.transfers import chunks, received
from hub.workers.wire import (
    LARGEST_BLOB,
    LARGEST_FRAME,
    LARGEST_PACK,
    PREFIX,
    CopiedFile,
    ObjectsRequest,
    WorkerTerms,
    WorkerUpdate,
    decode,
    encode,
)

_ForVisit = Callable[[web.Request, Visit], Awaitable[web.StreamResponse]]


class WorkerRoutes:
    def __init__(
        self,
        token: str,
        terms: WorkerTerms,
        hear: Callable[[WorkerUpdate], Awaitable[None]],
        visits: Mapping[str, Visit],
        origins: HubRepositories,
        blobs: Blobs,
    ) -> None:
        self._token = token
        self._terms = terms
        self._hear = hear
        self._visits = visits
        self._origins = origins
        self._blobs = blobs

    def routes(self, take_notice: Callable[[Notice], None]) -> list[web.RouteDef]:
        routes: list[tuple[str, str, Handler]] = [("GET", "terms", self._tell_terms), ("POST", "news", self._take_news)]
        # An agent stays warm on its worker after its visit has ended, so a notice needs none.
        routes.append(("POST", "notices", partial(_take_notice, take_notice)))
        for_visits: list[tuple[str, str, _ForVisit]] = [
            ("GET", "calls", self._attend),
            ("POST", "objects", self._give_objects),
            ("PUT", "objects", self._take_objects),
            ("POST", "tags", self._give_tags),
            ("PUT", "checkpoint", self._take_checkpoint),
            ("GET", "copies", self._list_copies),
            ("POST", "copies", self._give_copy),
            ("GET", "blobs/{blob}", self._give_blob),
            ("PUT", "blobs", self._take_blob),
        ]
        routes += [(verb, f"visits/{{visit}}/{path}", partial(self._fence, each)) for verb, path, each in for_visits]
        return [web.route(verb, f"{PREFIX}/{path}", partial(self._admit, handler)) for verb, path, handler in routes]

    async def _admit(self, handler: Handler, request: web.Request) -> web.StreamResponse:
        if not hmac.compare_digest(bearer_token(request).encode(errors="replace"), self._token.encode()):
            return error_response(401, "unauthorized", "The worker's `token` is not the hub's `workers.token`.")
        return await handler(request)

    async def _fence(self, handler: _ForVisit, request: web.Request) -> web.StreamResponse:
        for visit in self._visits.values():
            if visit.id == request.match_info["visit"]:
                return await handler(request, visit)
        return error_response(410, "given_up", "The hub has ended this visit, and takes nothing more from it.")

    async def _tell_terms(self, request: web.Request) -> web.StreamResponse:
        return _json(WorkerTerms, self._terms)

    async def _take_news(self, request: web.Request) -> web.StreamResponse:
        await self._hear(await _body(WorkerUpdate, request))
        return _json(None, None)

    async def _attend(self, request: web.Request, visit: Visit) -> web.StreamResponse:
        if visit.is_connected:
            raise InputError("A worker has taken this visit up already.")
        # Slower than the lease, so that Temporal is the first to judge a silent worker.
        socket = web.WebSocketResponse(heartbeat=2 * self._terms.lease, max_msg_size=LARGEST_FRAME, timeout=1)
        await visit.attend(socket, request)
        return socket

    async def _give_objects(self, request: web.Request, visit: Visit) -> web.StreamResponse:
        wish = await _body(ObjectsRequest, request)
        source = await self._origins.source(visit.checkout)
        with tempfile.NamedTemporaryFile() as file:
            held = await checkpoints.present(source.git, wish.held)
            await checkpoints.pack(source.git, wish.wanted, held, Path(file.name))
            return await _stream(request, Path(file.name))

    async def _take_objects(self, request: web.Request, visit: Visit) -> web.StreamResponse:
        async with received(request.content, LARGEST_PACK) as file:
            await checkpoints.unpack((await self._origins.source(visit.checkout)).git, file)
        return _json(None, None)

    async def _give_tags(self, request: web.Request, visit: Visit) -> web.StreamResponse:
        source = await self._origins.source(visit.checkout)
        return _json(str, await source.tags(await _body(ObjectId, request)))

    async def _take_checkpoint(self, request: web.Request, visit: Visit) -> web.StreamResponse:
        return _json(str | None, await self._origins.accept(visit, await _body(Checkpoint, request)))

    async def _list_copies(self, request: web.Request, visit: Visit) -> web.StreamResponse:
        return _json(list[CopiedFile], list(await self._origins.copied(visit.checkout)))

    async def _give_copy(self, request: web.Request, visit: Visit) -> web.StreamResponse:
        name = await _body(str, request)
        for file, path in (await self._origins.copied(visit.checkout)).items():
            if file.name == name:
                return await _stream(request, path)
        raise NotFound(f"The workspace's `copy` names no file {name[:200]!r}.")

    async def _give_blob(self, request: web.Request, visit: Visit) -> web.StreamResponse:
        if not await asyncio.to_thread((path := self._blobs.path(request.match_info["blob"])).is_file):
            raise NotFound("The hub no longer has that file.")
        return await _stream(request, path)

    async def _take_blob(self, request: web.Request, visit: Visit) -> web.StreamResponse:
        async with received(request.content, LARGEST_BLOB) as file:
            return _json(str, await self._blobs.put(await asyncio.to_thread(file.read_bytes)))


async def _take_notice(take: Callable[[Notice], None], request: web.Request) -> web.StreamResponse:
    take(await _body(Notice, request))
    return _json(None, None)


async def _body(kind: Any, request: web.Request) -> Any:
    try:
        return decode(kind, await request.read())
    except ValidationError:
        raise InputError("The hub cannot read this request. Run the same version on the hub and its workers.") from None


def _json(kind: Any, value: object) -> web.Response:
    return web.json_response(text=encode(kind, value))


async def _stream(request: web.Request, path: Path) -> web.StreamResponse:
    response = web.StreamResponse()
    await response.prepare(request)
    async for chunk in chunks(path):
        await response.write(chunk)
    return response
