"""The visits that a worker is hosting, each for as long as its socket to the hub is open."""

import asyncio
import logging
from contextlib import suppress
from http import HTTPStatus

from aiohttp import ClientWebSocketResponse, WSMsgType

from hub.core.errors import NightdeskError
from hub.core.tasks import Tasks
from hub.execution.runner.errors import Failure
from hub.workers.wire import Complaint, Frame, FrameType, decode, encode, shapes
from hub.workers.worker_side.guest import Guest, Premises
from hub.workers.worker_side.hub_client import VISITED, HubClient, HubError

log = logging.getLogger(__name__)


class Stays:
    def __init__(self, premises: Premises, hub: HubClient, lease: float) -> None:
        self._premises = premises
        self._hub = hub
        self._lease = lease
        self._open: dict[str, tuple[asyncio.Task[None], Guest]] = {}

    def host(self, visit: str) -> asyncio.Task[None]:
        """The task is not the activity's own, so the work goes on while Temporal is away and then tries again."""
        if visit not in self._open:
            guest = Guest(self._premises, hub := self._hub.for_visit(visit))
            stay = asyncio.create_task(self._stay(guest, hub))
            stay.add_done_callback(lambda _: self._open.pop(visit))
            self._open[visit] = stay, guest
        return self._open[visit][0]

    async def all_gone(self) -> None:
        while self._open:
            await asyncio.wait([stay for stay, _ in self._open.values()])

    async def save_unfinished(self) -> None:
        saves = (guest.save_unfinished() for _, guest in self._open.values())
        for error in filter(None, await asyncio.gather(*saves, return_exceptions=True)):
            log.warning("The edits of an unfinished turn stay on this worker: %s", error)

    async def dismiss(self) -> None:
        for _, guest in self._open.values():
            guest.is_dismissed.set()
        await self.all_gone()

    async def _stay(self, guest: Guest, hub: HubClient) -> None:
        try:
            socket = await hub.calls(ping_every=self._lease)
        except HubError as error:
            if error.status == HTTPStatus.GONE:
                return
            log.warning("%s", error)
            raise
        VISITED.set(hub)
        tasks = Tasks()
        tasks.start(_listen(socket, guest, tasks))
        await guest.is_dismissed.wait()
        await tasks.close()
        await socket.close()
        await guest.leave()


async def _listen(socket: ClientWebSocketResponse, guest: Guest, tasks: Tasks) -> None:
    calls: dict[int, asyncio.Task[None] | None] = {}

    async def serve(frame: Frame) -> None:
        if frame.call not in calls:
            return
        calls[frame.call] = asyncio.current_task()
        try:
            answer = await _answer(guest, frame)
        finally:
            calls.pop(frame.call, None)
        with suppress(ConnectionError):
            await socket.send_str(str(answer))

    try:
        while (message := await socket.receive()).type is WSMsgType.TEXT:
            frame = Frame.parse(message.data)
            if frame.word != FrameType.CANCEL:
                calls[frame.call] = None
                tasks.start(serve(frame))
            elif call := calls.pop(frame.call, None):
                call.cancel()
    finally:
        guest.is_dismissed.set()


async def _answer(guest: Guest, frame: Frame) -> Frame:
    try:
        takes, gives = shapes(frame.word)
        return Frame(
            frame.call, FrameType.DONE, encode(gives, await getattr(guest, frame.word)(*decode(takes, frame.body)))
        )
    except NightdeskError as error:
        complaint = getattr(error, "failure", Failure.CHECKOUT), str(error)
    except Exception:
        log.exception("The call %s failed.", frame.word)
        complaint = Failure.CHECKOUT, "The worker had an internal error. Its log has the cause."
    return Frame(frame.call, FrameType.FAILED, encode(Complaint, complaint))
