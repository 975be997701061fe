"""Whether a channel's secrets are good."""

import asyncio
import re
from collections.abc import AsyncIterator, Mapping, Sequence

from pydantic import SecretStr

from hub.core.address import Address
from hub.core.channel import ChannelError, CommandInfo, HttpHandler
from hub.core.clock import Clock
from hub.core.errors import NightdeskError
from hub.core.guides import Credential
from hub.core.messages import Click, Inbound, Revision
from hub.ops.doctor.findings import DoctorFinding, FindingStatus
from hub.settings.channels import ChannelSettings, load_adapter

_CONNECTING = 30


async def check_credential(credential: Credential, secret: str, table: Mapping[str, object]) -> str:
    if not re.fullmatch(r"[!-~]{1,4096}", secret):
        raise ChannelError(f"{credential.key} is empty, or has a space or an odd character in it. {credential.where}")
    return await credential.check(secret, table)


async def check_channel(
    name: str, settings: ChannelSettings, connections: Mapping[str, str] | None, clock: Clock
) -> AsyncIterator[DoctorFinding]:
    """`connections` is the running hub's word. While one runs, no second connection is opened."""
    guide = load_adapter(settings.kind).guide
    table = dict(settings)
    for credential in guide.credentials if guide else ():
        if isinstance(secret := table.get(credential.key), SecretStr):
            try:
                found = FindingStatus.OK, await check_credential(credential, secret.get_secret_value(), table)
            except NightdeskError as error:
                found = FindingStatus.FAILED, str(error)
            yield DoctorFinding(f"{name} {credential.key}", *found)
    if connections is not None and name not in connections:
        yield DoctorFinding(name, FindingStatus.WARNING, "The running hub does not have this channel. Restart the hub.")
    elif connections is not None or not guide:
        problem = await try_connecting(name, settings, clock) if connections is None else connections[name]
        yield DoctorFinding(name, FindingStatus.FAILED if problem else FindingStatus.OK, problem or "It connects.")
    if not (settings.allow or settings.owners):
        yield DoctorFinding(
            f"{name} allow", FindingStatus.WARNING, f"The settings admit nobody. Add ids to channels.{name}.allow."
        )


async def try_connecting(name: str, settings: ChannelSettings, clock: Clock) -> str:
    """Returns the problem, or nothing."""
    visitor = _Visitor(name, clock)
    try:
        channel = await asyncio.to_thread(load_adapter(settings.kind).create, settings, visitor)
        async with clock.timeout(_CONNECTING), asyncio.TaskGroup() as tasks:
            running = tasks.create_task(channel.run())
            running.add_done_callback(lambda _: visitor.tried.set())
            await visitor.tried.wait()
            running.cancel()
    except TimeoutError:
        return f"It did not connect in {_CONNECTING} s. Check the network and the channel's settings."
    except Exception as error:
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        known = isinstance(error, NightdeskError)
        return str(error) if known else f"It failed ({type(error).__name__}). Check the network and its settings."
    return "" if visitor.was_connected else "The connection ended at once. Check the channel's settings."


class _Visitor:
    """A host that takes nothing. What is never received is never acknowledged, and so waits for the hub."""

    def __init__(self, name: str, clock: Clock) -> None:
        self.name = name
        self.clock = clock
        self.tried = asyncio.Event()
        self.was_connected = False

    def connected(self) -> None:
        self.was_connected = True
        self.tried.set()

    async def receive(self, event: Inbound | Click) -> None:
        await asyncio.Future()

    async def revise(self, revision: Revision) -> None:
        await asyncio.Future()

    async def moved(self, old_chat: str, new_chat: str) -> None:
        await asyncio.Future()

    def commands(self) -> Sequence[CommandInfo]:
        return ()

    def announce(self, text: str) -> None:
        pass

    def admits(self, sender_id: str) -> bool:
        return False

    async def conversations(self) -> Sequence[Address]:
        return ()

    async def cursors(self) -> Mapping[str, str]:
        return {}

    async def save_cursor(self, name: str, value: str | None) -> None:
        pass

    def serve(self, name: str, handler: HttpHandler) -> None:
        pass
