"""Runs the hub until a signal ends it, and says what it found."""

import asyncio
import contextvars
import gc
import logging
import signal
import sys

import typer

from hub.app import Hub, running_hub
from hub.core.errors import NightdeskError
from hub.core.events import ChannelChanged
from hub.core.tasks import Tasks
from hub.engine.turns.prompter import NO_AGENT
from hub.features.webhooks.api import WebhookRegistry
from hub.ops.api import Drainer, Reloader
from hub.ops.logs import start_logging
from hub.settings.home import Home
from hub.settings.loading import LOCAL_CHANNELS
from hub.store.outage import current_outage, stop_waiting, store_problem

log = logging.getLogger(__name__)


def serve() -> None:
    # httpx imports its own command line if it can, and with it Rich and Pygments: 4 MB that a hub never uses.
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    asyncio.run(_serve(Home.locate()))


async def _serve(home: Home) -> None:
    signals = _Signals()
    serving = asyncio.create_task(_run(home, signals), context=signals.context)
    loop = asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGHUP, signals.reload.set)
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, signals.on_stop, serving)
    await asyncio.wait([serving])
    if not serving.cancelled():
        serving.result()


class _Signals:
    """Records which signals have come, and how far the hub has got, which decides what a signal does."""

    def __init__(self) -> None:
        self.reload = asyncio.Event()
        self.stop = asyncio.Event()
        self.is_up = False
        self.is_closing = False
        self.context = contextvars.copy_context()
        """The context in which the hub runs. A signal handler needs it to find the hub's store."""

    def on_stop(self, serving: asyncio.Task[None]) -> None:
        """The first signal drains. A second, or one during the start, stops at once."""
        self.context.run(stop_waiting)
        if not self.is_closing and (self.stop.is_set() or not self.is_up):
            serving.cancel()
        self.stop.set()


async def _run(home: Home, signals: _Signals) -> None:
    async with running_hub(home, built=_start_reporting) as hub:
        current_outage().on_loss = signals.stop.set
        for line in await _startup_report(hub):
            typer.echo(line)
        # What start-up has loaded stays for good, so the garbage collector need not walk it again.
        gc.freeze()
        signals.is_up = True
        reloading = Tasks()
        reloading.start(_reload_on_signal(hub, signals.reload))
        try:
            await signals.stop.wait()
            if not store_problem():
                await hub.provided(Drainer).drain()
        finally:
            signals.is_closing = True
            log.info("Stopping. Unfinished work goes on at the next start.")
            await reloading.close()


async def _reload_on_signal(hub: Hub, requested: asyncio.Event) -> None:
    while await requested.wait():
        requested.clear()
        try:
            await hub.provided(Reloader).reload()
        except NightdeskError as error:
            log.error("%s", error)
        except Exception:
            log.exception("The settings could not be read again.")


def _start_reporting(hub: Hub) -> None:
    def report(event: ChannelChanged) -> None:
        if not event.problem and event.channel not in LOCAL_CHANNELS:
            log.info("The channel %s is connected.", event.channel)

    start_logging(hub.home, hub.redactor)
    hub.events.subscribe(ChannelChanged, report)


async def _startup_report(hub: Hub) -> list[str]:
    """Returns the lines that `nightdesk up` prints: what the hub found, and then any warnings."""
    settings = hub.settings
    agents = await hub.runner.agents()
    lines = [f"Nightdesk is up, with its home in {hub.home.root}", ""]
    for agent in agents:
        state = agent.problem or ("in the sandbox" if agent.sandboxed else "with no sandbox")
        lines.append(f"  Agent      {agent.name}: {state}")
    for name, workspace in settings.workspaces.items():
        lines.append(f"  Workspace  {name}: {workspace.path or 'an empty folder for each session'}")
    for name, link in hub.connections.items():
        if name not in LOCAL_CHANNELS:
            lines.append(f"  Channel    {name}: {link.problem or 'connected'}")
    webhooks = hub.provided(WebhookRegistry)
    for webhook in webhooks:
        lines.append(f"  Webhook    {webhook.name}: {webhooks.url(webhook)}")
    lines += [f"  Dashboard  {hub.server.sign_in_link()}", "  Terminal   nightdesk chat", ""]

    warnings = [f"{agent.name}: {agent.warning}" for agent in agents if agent.warning]
    if not agents:
        warnings.append(NO_AGENT)
    for name, workspace in settings.workspaces.items():
        if workspace.path and not workspace.path.is_dir():
            warnings.append(f"{workspace.path} is not a folder. Fix workspaces.{name}.path.")
    for name, channel in settings.channels.items():
        if not (channel.allow or channel.owners):
            warnings.append(f"channels.{name}.allow is empty, so nobody is admitted. This log shows who tries.")
    if hub.timekeeper.is_in_doubt:
        warnings.append(hub.timekeeper.seen.objection(hub.clock.now()))
    return lines + [typer.style(f"WARNING: {warning}", fg="yellow", bold=True) for warning in warnings]
