"""One visit's calls: the local runner's, with code fetched before them and work brought to the hub after them."""

import asyncio
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from hub.execution.runner.checkouts import Checkout, Prepared, Retirement, SavePoint, Snapshot, SyncResult, Undone
from hub.execution.runner.local.bases import Base
from hub.execution.runner.local.checkpoints import Checkpoint
from hub.execution.runner.local.files import remove_tree
from hub.execution.runner.local.runner import LocalRunner
from hub.execution.runner.turns import OpenedSession, SessionRequest, TurnEnded, TurnEvent, TurnRequest
from hub.execution.runner.verification import VerifyRequest
from hub.proof.report import Report
from hub.settings.home import Home
from hub.settings.work import WorkspaceSettings
from hub.workers.wire import Arrival, RepositoryInfo
from hub.workers.worker_side.hub_client import HubClient
from hub.workers.worker_side.mirror import Mirror


@dataclass(frozen=True)
class Premises:
    """What all of a worker's visits share."""

    home: Home
    runner: LocalRunner
    secrets: tuple[str, ...]
    """The worker's own, which the hub must mask."""
    mirrors: dict[Path, Mirror] = field(default_factory=dict)
    guests: dict[str, "Guest"] = field(default_factory=dict)
    """By checkout."""


class Guest:
    def __init__(self, premises: Premises, hub: HubClient) -> None:
        self._premises = premises
        self._runner = premises.runner
        self._hub = hub
        self._checkout: Checkout | None = None
        self._mirror: Mirror | None = None
        self._at_hub: Checkpoint | None = None
        self._refusal: str | None = None
        self._has_copies = False
        self._running: dict[str, str] = {}
        """The session of each turn that has not ended."""
        self.is_dismissed = asyncio.Event()
        self.has_left = asyncio.Event()

    def __getattr__(self, method: str) -> Any:
        return getattr(self._runner, method)

    async def arrive(self, arrival: Arrival) -> None:
        checkout = arrival.checkout
        guests = self._premises.guests
        earlier = guests.get(checkout.id)
        guests[checkout.id] = self
        self._checkout = checkout
        if earlier and earlier is not self:
            earlier.is_dismissed.set()
            await earlier.has_left.wait()
        if arrival.origin:
            await self._take_in(arrival, arrival.origin)
            return
        if not checkout.scratch:
            self._runner.places.configure(checkout.workspace, WorkspaceSettings.model_validate(arrival.settings))
        if arrival.moved:
            await self._set_aside(checkout)

    async def save_unfinished(self) -> None:
        """So that a turn which is about to be cut off goes on elsewhere with its edits."""
        if self._checkout and self._running:
            await self.save(self._checkout, None)

    async def leave(self) -> None:
        """A turn that the hub no longer follows may do no more."""
        try:
            for turn, session in self._running.items():
                await self._runner.stop_turn(turn)
                await self._runner.close_session(session)
        finally:
            if self._checkout and self._premises.guests.get(self._checkout.id) is self:
                del self._premises.guests[self._checkout.id]
            self.has_left.set()

    async def prepare(self, checkout: Checkout) -> Prepared:
        await self._refresh_copies()
        prepared = await self._runner.prepare(checkout)
        return replace(prepared, secrets=prepared.secrets + self._premises.secrets)

    async def save(self, checkout: Checkout, commit_message: str | None, during_turn: bool = False) -> Snapshot | None:
        told = self._refusal
        snapshot = await self._runner.save(checkout, commit_message, during_turn)
        await self._publish(checkout)
        if snapshot and self._refusal and self._refusal != told:
            return replace(snapshot, notes=(*snapshot.notes, self._refusal))
        return snapshot

    async def undo(self, checkout: Checkout, before: SavePoint, after: SavePoint) -> Undone:
        await self._fetch(before.commit, before.base)
        return await self._runner.undo(checkout, before, after)

    async def sync(self, checkout: Checkout, commit: str | None) -> SyncResult:
        await self._fetch(commit)
        result = await self._runner.sync(checkout, commit)
        await self._publish(checkout)
        return result

    async def sync_with(self, checkout: Checkout, base: Base) -> SyncResult:
        await self._fetch(base.commit)
        async with self._runner.places.clone(checkout) as clone:
            result = await clone.sync(base)
        await self._publish(checkout)
        return result

    async def merge(self, checkout: Checkout, commit: str) -> tuple[str, ...]:
        await self._fetch(commit)
        return await self._runner.merge(checkout, commit)

    async def retire(self, checkout: Checkout) -> Retirement:
        # The folder goes only once the hub has its work.
        await self._runner.close_sessions_in(checkout)
        await self.save(checkout, None)
        return await self._runner.retire(checkout, keep_ignored=True)

    async def verify(self, request: VerifyRequest) -> Report:
        await self._fetch(request.commit, request.checkout.base_commit)
        await self._refresh_copies()
        return await self._runner.verify(request)

    async def open_session(self, request: SessionRequest) -> OpenedSession:
        tools = request.tools and replace(request.tools, url=self._hub.url + urlsplit(request.tools.url).path)
        return await self._runner.open_session(replace(request, tools=tools))

    async def start_turn(self, request: TurnRequest) -> None:
        self._running[request.turn] = request.session
        await self._runner.start_turn(request)

    async def turn_events(self, turn: str, after: int) -> tuple[TurnEvent, ...]:
        events = await self._runner.turn_events(turn, after)
        if events and isinstance(events[-1], TurnEnded):
            self._running.pop(turn, None)
        return events

    async def _take_in(self, arrival: Arrival, origin: RepositoryInfo) -> None:
        checkout = arrival.checkout
        places = self._runner.places
        saved = origin.checkpoint
        root = self._premises.home.mirrors / f"{checkout.workspace}.{origin.object_format}"
        mirrors = self._premises.mirrors
        if (mirror := mirrors.get(root / origin.prefix)) is None:
            mirror = mirrors[root / origin.prefix] = Mirror(root, origin, self._runner.launcher)
        await mirror.open(self._hub, origin)
        where = {"path": mirror.workspace, "isolation": "checkout"}
        settings = WorkspaceSettings.model_validate(arrival.settings | where)
        places.configure(checkout.workspace, settings)
        self._mirror = mirror
        self._at_hub = saved
        self._has_copies = bool(settings.copied and not checkout.foreign)
        await self._refresh_copies()
        async with places.clone(checkout) as clone:
            if arrival.moved or (saved.work and not await clone.has_saved(saved.work)):
                await self._set_aside(checkout)
            if not await places.has_folder(checkout):
                await mirror.fetch_with_tags(self._hub, saved)
                await clone.restore(saved)

    async def _set_aside(self, checkout: Checkout) -> None:
        """It may hold work that was never saved, so a person can still look."""
        home = self._premises.home
        await self._runner.close_sessions_in(checkout)
        if await self._runner.places.has_folder(checkout):
            await asyncio.to_thread(remove_tree, home.set_aside / checkout.id)
            await asyncio.to_thread(os.renames, home.checkouts / checkout.id, home.set_aside / checkout.id)

    async def _fetch(self, *commits: str | None) -> None:
        if self._mirror:
            await self._mirror.fetch(self._hub, *commits)

    async def _refresh_copies(self) -> None:
        if self._mirror and self._has_copies:
            await self._mirror.refresh_copies(self._hub)

    async def _publish(self, checkout: Checkout) -> None:
        if not (self._mirror and self._at_hub):
            return
        async with self._runner.places.clone(checkout) as clone:
            now = await clone.checkpoint()
        held = [commit for commit in (now.base, self._at_hub.work) if commit]
        if now.work and now.work not in held:
            await self._mirror.send(self._hub, now.work, held)
        # While the hub's branch lags behind, each save tries to move it again.
        if now != self._at_hub or self._refusal:
            self._refusal = await self._hub.ask("PUT", "checkpoint", str | None, now)
            self._at_hub = now
