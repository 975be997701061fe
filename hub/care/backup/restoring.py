"""`nightdesk restore`. The home is touched only once the whole backup is known to be good."""

import asyncio
import os
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from hub.care.backup import archive, work
from hub.care.backup.manifest import HOME, MANIFEST, WORK, Manifest, Work
from hub.core.errors import InputError, NightdeskError
from hub.settings.home import Home
from hub.settings.loading import load_part
from hub.settings.schema import StoreSettings
from hub.store.location import PostgresUrl, locate_database
from hub.store.lock import own_home
from hub.store.snapshots import examine


@dataclass(frozen=True, slots=True)
class Restored:
    home: str
    made_at: str
    refs: int
    notes: tuple[str, ...]


def restore_backup(
    home: Home, file: Path, repositories: Mapping[str, Path | None], progress: Callable[[str], None]
) -> Restored:
    """`repositories` holds the workspaces that have moved, and with None those whose work is left out."""
    if not file.is_file():
        raise InputError(f"There is no file {file}. Name one that `nightdesk backup` made.")
    try:
        with own_home(home):
            harmless = (home.lock, home.backup_lock, home.root / "lost+found", file)
            if found := sorted(path.name for path in home.root.iterdir() if path not in harmless):
                raise InputError(
                    f"{home.root} is not empty (it holds {', '.join(found[:3])}). "
                    "Move it aside, or set NIGHTDESK_HOME to a new folder."
                )
            home.root.chmod(0o700)
            with tempfile.TemporaryDirectory(prefix=".restoring-", dir=home.root) as folder:
                return _restore(home, file, Path(folder), repositories, progress)
    except OSError as error:
        raise NightdeskError(f"The restore failed: {error}. Check the permissions and the free space.") from None


def _restore(
    home: Home, file: Path, draft: Path, repositories: Mapping[str, Path | None], progress: Callable[[str], None]
) -> Restored:
    progress("Unpacking and checking the archive")
    archive.unpack(file, draft)
    manifest, unpacked = _manifest(file, draft), Home(draft / HOME)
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
            notes += work.place_refs(place, manifest.work[name].refs)
            refs += len(manifest.work[name].refs)
        if place and place != Path(manifest.work[name].path):
            notes.append(f"Set workspaces.{name}.path to {place} in {home.config}.")
    for path in unpacked.root.iterdir():
        if path.name != home.lock.name:
            path.rename(home.root / path.name)
    notes += _settle_database(home, progress)
    os.sync()
    return Restored(str(home.root), manifest.made_at, refs, tuple(notes))


def _manifest(file: Path, draft: Path) -> Manifest:
    try:
        return Manifest.model_validate_json((draft / MANIFEST).read_bytes())
    except (OSError, ValidationError):
        raise archive.damaged(file, f"it has no {MANIFEST} that this version can read") from None


def _take_objects(name: str, place: Path, saved: Work, bundle: Path) -> None:
    try:
        work.take_objects(place, saved.refs, bundle)
    except NightdeskError as error:
        raise InputError(
            f"Nothing was restored, as the work in {name} cannot be brought back: {error} Clone or fetch the "
            f"repository at {place}, give its new place with --repository {name}=PATH, or pass --without {name}."
        ) from None


def _settle_database(home: Home, progress: Callable[[str], None]) -> list[str]:
    """`store.url` may name another place. A file outside the home is never written to."""
    try:
        wanted = locate_database(home, load_part(home, "store", StoreSettings))
    except NightdeskError as error:
        return [f"The settings need mending. {error}"]
    if isinstance(wanted, PostgresUrl):
        return _load(home, wanted, progress)
    if not (wanted := wanted.resolve()).is_relative_to(home.root):
        return [f"store.url names {wanted}, and the restored database is {home.database}. Move it, or remove that key."]
    wanted.parent.mkdir(parents=True, exist_ok=True)
    home.database.replace(wanted)
    return []


def _load(home: Home, url: PostgresUrl, progress: Callable[[str], None]) -> list[str]:
    from hub.store.postgres.moving import load

    try:
        counts = asyncio.run(load(home, home.database, url, progress))
    except NightdeskError as error:
        raise NightdeskError(
            f"The home is restored, but not yet its database, which waits in {home.database}. {error} Once "
            "store.url names an empty one, run `nightdesk store move`. Or remove store.url, to go on with that file."
        ) from None
    home.database.unlink()
    return [f"Its {sum(counts.values()):,} rows are in {url}."]
