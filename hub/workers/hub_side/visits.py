"""A checkout's stay on one worker. Once it is closed, nothing that the worker sends for it counts."""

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
from hub.workers.wire import Complaint, Declaration, Frame, FrameType, Hosting, decode, encode, shapes


@dataclass(eq=False)
class WorkerInfo:
    """A worker, for as long as one lease of its lasts."""

    declared: Declaration
    draining: bool = False

    @property
    def name(self) -> str:
        return self.declared.name

    @property
    def mark(self) -> str:
        """Of its process, so it outlasts a restart of the hub and differs for another worker of the same name."""
        return hashlib.sha256(self.declared.queue.encode()).hexdigest()[:16]

    def offer(self, agent: str) -> AgentStatus | None:
        return next((each for each in self.declared.agents if each.name == agent and not each.problem), None)


class Visit:
    def __init__(
        self, checkout: Checkout, member: WorkerInfo, seated: bool, changed: Callable[["Visit"], None]
    ) -> None:
        """Only one that is `seated` counts towards the worker's capacity."""
        self.id = secrets.token_hex(16)
        self.checkout = checkout
        self.member = member
        self.seated = seated
        self.users = 0
        self.expiry: Timer | None = None
        """Set while nobody uses it."""
        self.has_arrived = False
        self.notes: tuple[str, ...] = ()
        self.arriving = asyncio.Lock()
        self.closed = asyncio.Event()
        self.settled = asyncio.Event()
        """Taken up by the worker, or closed."""
        self.runner = cast(Hosting, _Calls(self._call))
        self._changed = changed
        self._socket: web.WebSocketResponse | None = None
        self._numbers = itertools.count(1)
        self._answers: dict[int, asyncio.Future[Frame]] = {}

    @property
    def is_connected(self) -> bool:
        return self._socket is not None

    async def attend(self, socket: web.WebSocketResponse, request: web.Request) -> None:
        """Takes the worker's answers until either side ends the visit."""
        try:
            await socket.prepare(request)
            self._socket = socket
            self.settled.set()
            self._changed(self)
            async with asyncio.TaskGroup() as group:
                listening = group.create_task(self._listen(socket))
                await self.closed.wait()
                listening.cancel()
        finally:
            self.close()

    def close(self) -> None:
        if not self.closed.is_set():
            self.closed.set()
            self.settled.set()
            self._changed(self)
            for answer in self._answers.values():
                if not answer.done():
                    answer.set_exception(self.lost())

    def lost(self) -> RunnerError:
        return RunnerError(Failure.NO_WORKER, f"The worker {self.member.name} was lost. Ask again.")

    async def _listen(self, socket: web.WebSocketResponse) -> None:
        with suppress(ValueError):
            while (message := await socket.receive()).type is WSMsgType.TEXT:
                frame = Frame.parse(message.data)
                if (answer := self._answers.get(frame.call)) and not answer.done():
                    answer.set_result(frame)
        self.close()

    async def _call(self, method: str, *arguments: object) -> Any:
        if self.closed.is_set():
            raise self.lost()
        takes, gives = shapes(method)
        number = next(self._numbers)
        answer = self._answers[number] = asyncio.get_running_loop().create_future()
        try:
            await self._send(Frame(number, method, encode(takes, arguments)))
            frame = await answer
        except asyncio.CancelledError:
            await self._send(Frame(number, FrameType.CANCEL))
            raise
        finally:
            del self._answers[number]
        if frame.word == FrameType.FAILED:
            raise RunnerError(*decode(Complaint, frame.body))
        return decode(gives, frame.body)

    async def _send(self, frame: Frame) -> None:
        try:
            if self._socket is not None and not self.closed.is_set():
                await self._socket.send_str(str(frame))
        except ConnectionError:
            self.close()


class _Calls:
    def __init__(self, call: Callable[..., Awaitable[Any]]) -> None:
        self._call = call

    def __getattr__(self, method: str) -> Callable[..., Awaitable[Any]]:
        return partial(self._call, method)
