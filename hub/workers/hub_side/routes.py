"""Serves the HTTP routes that workers call."""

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
from hub.workers.hub_side.assignments import Assignment
from hub.workers.hub_side.repositories import HubRepositories
from hub.workers.transfers import read_chunks, receive_to_file
from hub.workers.wire import (
    MAX_BLOB_BYTES,
    MAX_FRAME_BYTES,
    MAX_PACK_BYTES,
    PREFIX,
    CopiedFile,
    ObjectsRequest,
    WorkerTerms,
    WorkerUpdate,
    decode,
    encode,
)

_AssignmentHandler = Callable[[web.Request, Assignment], Awaitable[web.StreamResponse]]


class WorkerRoutes:
    """These routes are the only ones that the workers' token opens. Most also need an assignment that is open."""

    def __init__(
        self,
        token: str,
        terms: WorkerTerms,
        apply_update: Callable[[WorkerUpdate], Awaitable[None]],
        assignments: Mapping[str, Assignment],
        repositories: HubRepositories,
        blobs: Blobs,
    ) -> None:
        self._token = token
        self._terms = terms
        self._apply_update = apply_update
        self._assignments = assignments
        self._repositories = repositories
        self._blobs = blobs

    def routes(self, on_notice: Callable[[Notice], None]) -> list[web.RouteDef]:
        routes: list[tuple[str, str, Handler]] = [
            ("GET", "terms", self._get_terms),
            ("POST", "news", self._post_update),
        ]
        # An agent keeps running on its worker after its assignment has ended, so a notice needs no assignment.
        routes.append(("POST", "notices", partial(_post_notice, on_notice)))
        for_assignments: list[tuple[str, str, _AssignmentHandler]] = [
            ("GET", "calls", self._open_socket),
            ("POST", "objects", self._download_objects),
            ("PUT", "objects", self._upload_objects),
            ("POST", "tags", self._list_tags),
            ("PUT", "checkpoint", self._put_checkpoint),
            ("GET", "copies", self._list_copies),
            ("POST", "copies", self._download_copy),
            ("GET", "blobs/{blob}", self._download_blob),
            ("PUT", "blobs", self._upload_blob),
        ]
        routes += [
            (verb, f"visits/{{visit}}/{path}", partial(self._require_open_assignment, each))
            for verb, path, each in for_assignments
        ]
        return [
            web.route(verb, f"{PREFIX}/{path}", partial(self._require_token, handler)) for verb, path, handler in routes
        ]

    async def _require_token(self, handler: Handler, request: web.Request) -> web.StreamResponse:
        if not hmac.compare_digest(bearer_token(request).encode(errors="replace"), self._token.encode()):
            return error_response(401, "unauthorized", "The worker's `token` is not the hub's `workers.token`.")
        return await handler(request)

    async def _require_open_assignment(self, handler: _AssignmentHandler, request: web.Request) -> web.StreamResponse:
        for assignment in self._assignments.values():
            if assignment.id == request.match_info["visit"]:
                return await handler(request, assignment)
        return error_response(410, "given_up", "The hub has ended this assignment, and accepts nothing more for it.")

    async def _get_terms(self, request: web.Request) -> web.StreamResponse:
        return _json(WorkerTerms, self._terms)

    async def _post_update(self, request: web.Request) -> web.StreamResponse:
        await self._apply_update(await _body(WorkerUpdate, request))
        return _json(None, None)

    async def _open_socket(self, request: web.Request, assignment: Assignment) -> web.StreamResponse:
        if assignment.is_connected:
            raise InputError("A worker is already connected to this assignment.")
        # The heartbeat is slower than the lease, so that Temporal is the first to notice a silent worker.
        socket = web.WebSocketResponse(heartbeat=2 * self._terms.lease, max_msg_size=MAX_FRAME_BYTES, timeout=1)
        await assignment.serve_socket(socket, request)
        return socket

    async def _download_objects(self, request: web.Request, assignment: Assignment) -> web.StreamResponse:
        objects = await _body(ObjectsRequest, request)
        source = await self._repositories.source(assignment.checkout)
        with tempfile.NamedTemporaryFile() as file:
            held = await checkpoints.present(source.git, objects.held)
            await checkpoints.pack(source.git, objects.wanted, held, Path(file.name))
            return await _stream(request, Path(file.name))

    async def _upload_objects(self, request: web.Request, assignment: Assignment) -> web.StreamResponse:
        async with receive_to_file(request.content, MAX_PACK_BYTES) as file:
            await checkpoints.unpack((await self._repositories.source(assignment.checkout)).git, file)
        return _json(None, None)

    async def _list_tags(self, request: web.Request, assignment: Assignment) -> web.StreamResponse:
        source = await self._repositories.source(assignment.checkout)
        return _json(str, await source.tags(await _body(ObjectId, request)))

    async def _put_checkpoint(self, request: web.Request, assignment: Assignment) -> web.StreamResponse:
        return _json(
            str | None, await self._repositories.accept_checkpoint(assignment, await _body(Checkpoint, request))
        )

    async def _list_copies(self, request: web.Request, assignment: Assignment) -> web.StreamResponse:
        return _json(list[CopiedFile], list(await self._repositories.copied_files(assignment.checkout)))

    async def _download_copy(self, request: web.Request, assignment: Assignment) -> web.StreamResponse:
        name = await _body(str, request)
        for file, path in (await self._repositories.copied_files(assignment.checkout)).items():
            if file.name == name:
                return await _stream(request, path)
        raise NotFound(f"The workspace's `copy` names no file {name[:200]!r}.")

    async def _download_blob(self, request: web.Request, assignment: Assignment) -> web.StreamResponse:
        path = self._blobs.path(request.match_info["blob"])
        if not await asyncio.to_thread(path.is_file):
            raise NotFound("The hub no longer has that file.")
        return await _stream(request, path)

    async def _upload_blob(self, request: web.Request, assignment: Assignment) -> web.StreamResponse:
        async with receive_to_file(request.content, MAX_BLOB_BYTES) as file:
            return _json(str, await self._blobs.put(await asyncio.to_thread(file.read_bytes)))


async def _post_notice(on_notice: Callable[[Notice], None], request: web.Request) -> web.StreamResponse:
    on_notice(await _body(Notice, request))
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
    async for chunk in read_chunks(path):
        await response.write(chunk)
    return response
