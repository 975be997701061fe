"""`nightdesk restore`. The home is touched only once the whole backup is known to be good."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from hub.core.errors import InputError, NightdeskError
from hub.ops.backup import archive, work
from hub.ops.backup.manifest import HOME, MANIFEST, WORK, Manifest, SavedRefs
from hub.ops.backup.unfinished import move_into_home, restore_draft, unlock_refs
from hub.settings.home import Home
from hub.settings.loading import load_part
from hub.settings.schema import StoreSettings
from hub.store.location import PostgresUrl, locate_database
from hub.store.lock import lock_home
from hub.store.snapshots import examine


@dataclass(frozen=True, slots=True)
class Restored:
    home: str
    made_at: str
    refs: int
    notes: tuple[str, ...]


class _DatabaseNotLoaded(NightdeskError):
    """PostgreSQL did not take the rows. The home is whole all the same, so the restore is not undone."""


def restore_backup(
    home: Home, file: Path, repositories: Mapping[str, Path | None], progress: Callable[[str], None]
) -> Restored:
    """`repositories` holds the workspaces that have moved, and with None those whose work is left out."""
    if not file.is_file():
        raise InputError(f"There is no file {file}. Name one that `nightdesk backup` made.")
    outcome: Restored | _DatabaseNotLoaded
    try:
        with lock_home(home):
            is_repeat = home.restore_record.exists()
            with restore_draft(home, file) as draft:
                try:
                    outcome = _restore(home, file, draft, repositories, is_repeat, progress)
                except _DatabaseNotLoaded as error:
                    outcome = error
    except OSError as error:
        raise NightdeskError(f"The restore failed: {error}. Check the permissions and the free space.") from None
    if isinstance(outcome, _DatabaseNotLoaded):
        raise outcome
    return outcome


def _restore(
    home: Home,
    file: Path,
    draft: Path,
    repositories: Mapping[str, Path | None],
    is_repeat: bool,
    progress: Callable[[str], None],
) -> Restored:
    progress("Unpacking and checking the archive")
    archive.unpack(file, draft)
    manifest = _manifest(file, draft)
    unpacked = Home(draft / HOME)
    try:
        examine(unpacked.database)
    except NightdeskError as error:
        raise InputError(str(error).replace(str(unpacked.database), f"The database in {file}")) from None
    if unknown := repositories.keys() - manifest.work.keys():
        raise InputError(f"The backup has no work in {min(unknown)}. It has: {', '.join(manifest.work) or 'none'}.")
    places = {name: repositories.get(name, Path(each.path)) for name, each in manifest.work.items()}
    for name, place in places.items():
        if place:
            progress(f"Bringing back the work in {name}")
            _take_objects(name, place, manifest.work[name], draft / WORK / f"{name}.bundle")
    notes: list[str] = []
    refs = 0
    for name, place in places.items():
        if place:
            if is_repeat:
                saved = manifest.work[name].refs
                unlock_refs(place, [*saved, *(f"refs/nightdesk-kept/{commit}" for commit in saved.values())])
            notes += work.place_refs(place, manifest.work[name].refs)
            refs += len(manifest.work[name].refs)
        if place and place != Path(manifest.work[name].path):
            notes.append(f"Set workspaces.{name}.path to {place} in {home.config}.")
    for path in sorted(unpacked.root.iterdir()):
        if path.name not in (home.lock.name, home.restore_record.name, home.database.name):
            move_into_home(home, path, home.root / path.name)
    notes += _settle_database(home, unpacked, manifest.made_at, progress)
    return Restored(str(home.root), manifest.made_at, refs, tuple(notes))


def _manifest(file: Path, draft: Path) -> Manifest:
    try:
        return Manifest.model_validate_json((draft / MANIFEST).read_bytes())
    except (OSError, ValidationError):
        raise archive.damaged(file, f"it has no {MANIFEST} that this version can read") from None


def _take_objects(name: str, place: Path, saved: SavedRefs, bundle: Path) -> None:
    try:
        work.take_objects(place, saved.refs, bundle)
    except NightdeskError as error:
        raise InputError(
            f"Nothing was restored, as the work in {name} cannot be brought back: {error} Clone or fetch the "
            f"repository at {place}, give its new place with --repository {name}=PATH, or pass --without {name}."
        ) from None


def _settle_database(home: Home, unpacked: Home, made_at: str, progress: Callable[[str], None]) -> list[str]:
    """`store.url` may name another place. A file outside the home is never written to."""
    try:
        wanted = locate_database(home, load_part(home, "store", StoreSettings))
    except NightdeskError as error:
        move_into_home(home, unpacked.database, home.database)
        return [f"The settings need fixing. {error}"]
    if isinstance(wanted, PostgresUrl):
        return _load(home, unpacked, wanted, made_at, progress)
    if not (wanted := wanted.resolve()).is_relative_to(home.root):
        move_into_home(home, unpacked.database, home.database)
        return [f"store.url names {wanted}, and the restored database is {home.database}. Move it, or remove that key."]
    move_into_home(home, unpacked.database, wanted)
    return []


def _load(home: Home, unpacked: Home, url: PostgresUrl, made_at: str, progress: Callable[[str], None]) -> list[str]:
    from hub.store.postgres.moving import load

    try:
        counts = asyncio.run(load(unpacked, unpacked.database, url, progress, attempt=f"restore {made_at}"))
    except NightdeskError as error:
        move_into_home(home, unpacked.database, home.database)
        raise _DatabaseNotLoaded(
            f"The home is restored, but not yet its database, which waits in {home.database}. {error} Once "
            "store.url names an empty one, run `nightdesk store move`. Or remove store.url, to go on with that file."
        ) from None
    return [f"Its {sum(counts.values()):,} rows are in {url}."]
