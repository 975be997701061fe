"""Holds the hub's view of a worker, and of one checkout's assignment to it."""

import asyncio
import hashlib
import itertools
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

from aiohttp import WSMsgType, web

from hub.core.clock import Timer
from hub.execution.runner.checkouts import Checkout
from hub.execution.runner.errors import Failure, RunnerError
from hub.execution.runner.turns import AgentStatus
from hub.workers.wire import CallError, Frame, FrameType, WorkerDeclaration, WorkerRunner, call_types, decode, encode


@dataclass(eq=False)
class WorkerInfo:
    """This stands for one worker for the duration of one lease."""

    declaration: WorkerDeclaration
    draining: bool = False

    @property
    def name(self) -> str:
        return self.declaration.name

    @property
    def process_id(self) -> str:
        """Identifies the worker's process.

        It stays the same when the hub restarts, and differs for another worker of the same name.
        """
        return hashlib.sha256(self.declaration.queue.encode()).hexdigest()[:16]

    def agent_status(self, agent: str) -> AgentStatus | None:
        """Returns the agent's status on this worker, or None if the worker cannot start it."""
        return next((each for each in self.declaration.agents if each.name == agent and not each.problem), None)


class Assignment:
    """An assignment places one checkout on one worker, and carries the calls to it over a WebSocket.

    Once it is closed, the hub refuses everything that the worker sends for it.
    """

    def __init__(
        self, checkout: Checkout, worker: WorkerInfo, uses_slot: bool, on_change: Callable[["Assignment"], None]
    ) -> None:
        """Only an assignment with `uses_slot` counts against the worker's capacity."""
        self.id = secrets.token_hex(16)
        self.checkout = checkout
        self.worker = worker
        self.uses_slot = uses_slot
        self.users = 0
        self.expiry: Timer | None = None
        """This timer closes the assignment. It is set only while nobody uses the assignment."""
        self.is_set_up = False
        self.notes: tuple[str, ...] = ()
        self.setup_lock = asyncio.Lock()
        self.closed = asyncio.Event()
        self.connected_or_closed = asyncio.Event()
        """This is set once the worker has connected or the assignment is closed."""
        self.runner = cast(WorkerRunner, _RemoteProxy(self._call))
        self._on_change = on_change
        self._socket: web.WebSocketResponse | None = None
        self._call_ids = itertools.count(1)
        self._answers: dict[int, asyncio.Future[Frame]] = {}

    @property
    def is_connected(self) -> bool:
        return self._socket is not None

    async def serve_socket(self, socket: web.WebSocketResponse, request: web.Request) -> None:
        """Receives the worker's answers until either side ends the assignment."""
        try:
            await socket.prepare(request)
            self._socket = socket
            self.connected_or_closed.set()
            self._on_change(self)
            async with asyncio.TaskGroup() as group:
                listening = group.create_task(self._listen(socket))
                await self.closed.wait()
                listening.cancel()
        finally:
            self.close()

    def close(self) -> None:
        if not self.closed.is_set():
            self.closed.set()
            self.connected_or_closed.set()
            self._on_change(self)
            for answer in self._answers.values():
                if not answer.done():
                    answer.set_exception(self.lost_error())

    def lost_error(self) -> RunnerError:
        return RunnerError(Failure.NO_WORKER, f"The worker {self.worker.name} was lost. Ask again.")

    async def _listen(self, socket: web.WebSocketResponse) -> None:
        with suppress(ValueError):
            while (message := await socket.receive()).type is WSMsgType.TEXT:
                frame = Frame.parse(message.data)
                if (answer := self._answers.get(frame.call_id)) and not answer.done():
                    answer.set_result(frame)
        self.close()

    async def _call(self, method: str, *arguments: object) -> Any:
        if self.closed.is_set():
            raise self.lost_error()
        argument_types, result_type = call_types(method)
        call_id = next(self._call_ids)
        answer = asyncio.get_running_loop().create_future()
        self._answers[call_id] = answer
        try:
            await self._send(Frame(call_id, method, encode(argument_types, arguments)))
            frame = await answer
        except asyncio.CancelledError:
            await self._send(Frame(call_id, FrameType.CANCEL))
            raise
        finally:
            del self._answers[call_id]
        if frame.type == FrameType.FAILED:
            raise RunnerError(*decode(CallError, frame.body))
        return decode(result_type, frame.body)

    async def _send(self, frame: Frame) -> None:
        try:
            if self._socket is not None and not self.closed.is_set():
                await self._socket.send_str(str(frame))
        except ConnectionError:
            self.close()


class _RemoteProxy:
    """This proxy turns a call of any method into a remote call of the same name."""

    def __init__(self, call: Callable[..., Awaitable[Any]]) -> None:
        self._call = call

    def __getattr__(self, method: str) -> Callable[..., Awaitable[Any]]:
        return partial(self._call, method)
