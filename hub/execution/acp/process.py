"""One running agent, from its start to its end. Nothing here ever starts it again."""

import asyncio
import importlib
import logging
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

import psutil

from hub.core.clock import Clock
from hub.core.errors import NightdeskError
from hub.execution.acp import loose
from hub.execution.acp.failures import Diagnosis
from hub.execution.acp.forms import OpenForm
from hub.execution.acp.loose import Json
from hub.execution.acp.permissions import OpenRequest
from hub.execution.acp.wire import FORM_REQUEST, PERMISSION_REQUEST, Listener, Wire
from hub.execution.runner.errors import Failure, RunnerError
from hub.sandbox.child import Child

if TYPE_CHECKING:
    from acp.connection import Connection

_PROTOCOL_VERSION = 1
_HELLO = {
    "protocolVersion": _PROTOCOL_VERSION,
    "clientCapabilities": {
        # Either would have the hub itself touch files and run commands for the agent, outside the sandbox.
        "fs": {"readTextFile": False, "writeTextFile": False},
        "terminal": False,
        "elicitation": {"form": {}},
    },
    "clientInfo": {"name": "nightdesk", "version": "1"},
}
_STDERR_KEPT = 8192
_LAST_WORDS = 1.0
"""Seconds for an agent that has closed its output to exit by itself, with a code that says why."""

log = logging.getLogger(__name__)


async def import_sdk() -> None:
    """Importing the ACP SDK takes about a second, so it is done in a thread."""
    await asyncio.to_thread(importlib.import_module, "acp")


class AgentProcess:
    def __init__(self, spawn: Callable[[], Awaitable[Child]], diagnosis: Diagnosis, clock: Clock) -> None:
        self.capabilities: Json = {}
        self.listeners: dict[str, Listener] = {}
        """By the agent's id for the session."""
        self.abandoned: set[str] = set()
        """Sessions that may still send something of a turn that is over. They are never used again here."""
        self.users = 0
        self._diagnosis = diagnosis
        self._clock = clock
        self._connection: Connection
        self._wire: Wire | None = None
        self._pid = 0
        self._child: Child | None = None
        self._stderr = b""
        self._greeted = False
        self._ending = False
        self._started = asyncio.Event()
        self._greeting = asyncio.Lock()
        self._life = asyncio.create_task(self._live(spawn))

    @property
    def alive(self) -> bool:
        return not (self._ending or self._life.done() or (self._wire and self._wire.closed.is_set()))

    def take_pulse(self) -> None:
        """Notices a death of which the event loop has yet to hear."""
        try:
            dead = psutil.Process(self._pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            dead = True
        if dead:
            self._hang_up()

    def family(self) -> set[psutil.Process]:
        """Blocks. The agent's living processes, and all that they have started."""
        return self._child.family() if self._child else set()

    async def ready(self) -> None:
        await self._started.wait()
        async with self._greeting:
            if not self._greeted:
                answer = await self.request("initialize", _HELLO)
                if (version := loose.amount(answer, "protocolVersion") or 0) > _PROTOCOL_VERSION:
                    raise self._diagnosis.broke_protocol(f"speaks version {version} of the protocol")
                self.capabilities = loose.table(answer, "agentCapabilities")
                self._greeted = True

    def can(self, *capability: str) -> bool:
        """An empty object means yes."""
        return loose.at(self.capabilities, *capability) not in (None, False)

    async def request(self, method: str, params: Json) -> Json:
        from acp import RequestError

        if self.alive:
            try:
                result = loose.table(await self._connection.send_request(method, params))
            except RequestError as error:
                raise self._diagnosis.refused(error.code, str(error), error.data) from None
            except ConnectionError:
                self._hang_up()
            else:
                if self.alive:
                    self._stderr = b""  # What it has got over must not explain a later death.
                return result
        cause = await asyncio.shield(self._life)
        raise RunnerError(cause.failure, str(cause))

    async def notify(self, method: str, params: Json) -> None:
        try:
            await self._connection.send_notification(method, params)
        except ConnectionError:
            self._hang_up()

    async def end(self) -> None:
        """Ends it and all that it started. Cancelling this does not stop that."""
        self._ending = True
        self._hang_up()
        await asyncio.shield(self._life)

    async def on_update(self, params: Json) -> None:
        if listener := self.listeners.get(str(params.get("sessionId"))):
            try:
                await listener.on_update(params)
            except Exception:
                log.exception("An update from the agent %s could not be read.", self._diagnosis.agent)

    def on_report(self, params: Json) -> None:
        if listener := self.listeners.get(str(params.get("sessionId"))):
            listener.on_report(params)

    async def on_permission(self, params: Json) -> Awaitable[Json]:
        if listener := self.listeners.get(str(params.get("sessionId"))):
            return await listener.on_permission(params)
        unheard = OpenRequest(params)
        unheard.cancel()
        return unheard.response

    async def on_form(self, params: Json) -> Awaitable[Json]:
        if listener := self.listeners.get(str(params.get("sessionId"))):
            return await listener.on_form(params)
        unheard = OpenForm(params)
        unheard.cancel()
        return unheard.response

    async def _handle(self, method: str, params: Any, is_notification: bool) -> Json | None:
        from acp import RequestError

        if is_notification:
            return None
        if method not in (PERMISSION_REQUEST, FORM_REQUEST):
            raise RequestError.method_not_found(method)
        response: Json = await params
        return response

    def _hang_up(self) -> None:
        if self._wire:
            self._wire.closed.set()

    async def _live(self, spawn: Callable[[], Awaitable[Child]]) -> RunnerError:
        """Returns why it is over."""
        try:
            await import_sdk()
            child = await spawn()
        except RunnerError as error:
            return error
        except NightdeskError as error:
            return RunnerError(Failure.AGENT_ERROR, str(error))
        except (OSError, ValueError) as error:
            return self._diagnosis.unstartable(error)
        else:
            from acp.connection import Connection

            self._child = child
            self._pid = child.pid
            self._wire = Wire(child, self)
            self._connection = Connection(self._handle, self._wire)
        finally:
            self._started.set()
        return await self._watch(child, self._wire)

    async def _watch(self, child: Child, wire: Wire) -> RunnerError:
        exited = asyncio.Event()
        draining = asyncio.create_task(self._drain(child, exited))
        try:
            if not self._ending:
                # Its output ends when it exits, and all that it wrote before is still read, however long that takes.
                await wire.closed.wait()
            if not (self._ending or wire.overflowed):
                await self._clock.wait(exited, _LAST_WORDS)
            asked_to_end = self._ending
        finally:
            await self._connection.close()
            await child.end()
        code = await draining
        if asked_to_end:
            return self._diagnosis.closed()
        if wire.overflowed:
            return self._diagnosis.overflowed()
        stderr = self._stderr.decode(errors="replace")
        log.warning("The agent %s ended with code %d. Its last output: %s", self._diagnosis.agent, code, stderr)
        return self._diagnosis.died(code, stderr)

    async def _drain(self, child: Child, exited: asyncio.Event) -> int:
        """An agent whose stderr nobody reads blocks on it."""
        while chunk := await child.stderr.read(2**18):
            self._stderr += chunk
            if len(self._stderr) > _STDERR_KEPT:
                # From the start of a word: half of a secret would get past the masking.
                self._stderr = b"".join(self._stderr[-_STDERR_KEPT:].split(None, 1)[1:])
        code = await child.wait()
        exited.set()
        return code
