"""The hub's repositories, from which workers take code and to which they bring work."""

import asyncio
import itertools
import stat
from contextlib import suppress
from pathlib import Path

from hub.execution.runner.checkouts import Checkout, Prepared
from hub.execution.runner.local import copies
from hub.execution.runner.local.bases import Base
from hub.execution.runner.local.checkpoints import Checkpoint
from hub.execution.runner.local.clone import Clone
from hub.execution.runner.local.files import files_under
from hub.execution.runner.local.folders import SharedFolder
from hub.execution.runner.local.git import checkout_error
from hub.execution.runner.local.places import Workplaces
from hub.execution.runner.local.source import Source
from hub.workers.hub_side.visits import Visit
from hub.workers.wire import Arrival, CopiedFile, RepositoryInfo

_FOR_WORKERS = {"copied", "env", "setup", "setup_timeout"}


class HubRepositories:
    def __init__(self, places: Workplaces) -> None:
        self._places = places

    def knows(self, checkout: Checkout) -> bool:
        """Whether its workspace is still in the settings."""
        return self._places.knows(checkout)

    async def can_travel(self, checkout: Checkout) -> bool:
        """Not the operator's own folder, nor one that the hub made before it had workers and has not yet retired."""
        async with self._places.of(checkout) as place:
            return not isinstance(place, SharedFolder) and not await self._places.has_folder(checkout)

    async def arrival(self, checkout: Checkout, moved: bool) -> Arrival:
        settings = self._places.workspace(checkout).settings.model_dump(include=_FOR_WORKERS, by_alias=True)
        settings["setup_timeout"] = f"{settings['setup_timeout']:f}s"
        async with self._places.of(checkout) as place:
            if not isinstance(place, Clone):
                return Arrival(checkout, moved, settings, None)
            source = await self.source(checkout)
            shallow = (await asyncio.to_thread(source.shallow) or b"").decode()
            origin = RepositoryInfo(source.object_format, source.prefix, shallow, await place.checkpoint())
            return Arrival(checkout, moved, settings, origin)

    async def outline(self, checkout: Checkout) -> Prepared:
        """What `prepare` would say, as far as the hub knows it. Makes no folder."""
        settings = self._places.workspace(checkout).settings
        async with self._places.of(checkout) as place:
            if not (isinstance(place, Clone) and settings.path):
                return Prepared()
            secrets = await asyncio.to_thread(copies.secrets_in, settings.path, settings.copied)
            return Prepared((await place.checkpoint()).base, place.branch, secrets=tuple(secrets))

    async def next_base(self, checkout: Checkout) -> Base | None:
        async with self._places.of(checkout) as place:
            return await place.next_base() if isinstance(place, Clone) else None

    async def accept(self, visit: Visit, checkpoint: Checkpoint) -> str | None:
        async with self._places.clone(visit.checkout) as clone:
            # No wait lies between this and the clone's lock, so the next worker sees all that this one got in.
            if visit.closed.is_set():
                raise visit.lost()
            return await clone.restore(checkpoint)

    async def source(self, checkout: Checkout) -> Source:
        if not (source := await self._places.source(checkout.workspace)):
            raise checkout_error(f"The workspace {checkout.workspace} has no repository. Check its settings.")
        return source

    async def copied(self, checkout: Checkout) -> dict[CopiedFile, Path]:
        settings = self._places.workspace(checkout).settings
        return await asyncio.to_thread(_list, settings.path, settings.copied) if settings.path else {}


def _list(root: Path, entries: tuple[str, ...]) -> dict[CopiedFile, Path]:
    found = {}
    # One too many, so that the worker gives the refusal that a hub on its own would.
    for name in itertools.islice((file for each in entries for file in files_under(root, each)), copies.MOST_FILES + 1):
        with suppress(OSError):
            status = (root / name).stat()
            if stat.S_ISREG(status.st_mode) and status.st_size <= copies.LARGEST_FILE:
                found[CopiedFile(name, status.st_mode & 0o777, f"{status.st_size}.{status.st_ctime_ns}")] = root / name
    return found
