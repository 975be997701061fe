"""`nightdesk restore`. The home is touched only once the whole backup is known to be good."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from hub.core.errors import InputError, NightdeskError
from hub.ops.backup import archive, moving, work
from hub.ops.backup.manifest import HOME, MANIFEST, WORK, Manifest, SavedRefs
from hub.ops.backup.unfinished import move_into_home, restore_draft, unlock_refs
from hub.settings.home import Home
from hub.settings.loading import load_part
from hub.settings.schema import StoreSettings
from hub.store.location import PostgresUrl, locate_database
from hub.store.lock import lock_home
from hub.store.snapshots import check_sqlite_file

_NEVER_BACKED_UP = "Agents' sign-ins and git's credentials are in no backup. `nightdesk doctor` checks the agents."


@dataclass(frozen=True, slots=True)
class RestoreResult:
    """What a restore did, and what the operator should know or do next."""

    home: str
    made_at: str
    refs: int
    notes: tuple[str, ...]


class _DatabaseNotLoaded(NightdeskError):
    """PostgreSQL did not take the rows. The home is whole all the same, so the restore is not undone."""


def restore_backup(
    home: Home, file: Path, repositories: Mapping[str, Path | None], progress: Callable[[str], None]
) -> RestoreResult:
    """Restores a backup into an empty home.

    `repositories` gives the new path of each workspace that has moved, or None to leave its work out.
    """
    if not file.is_file():
        raise InputError(f"There is no file {file}. Name one that `nightdesk backup` made.")
    outcome: RestoreResult | _DatabaseNotLoaded
    try:
        with lock_home(home):
            is_repeat = home.restore_record.exists()
            with restore_draft(home, file) as draft:
                try:
                    outcome = _restore(home, file, draft, repositories, is_repeat, progress)
                except _DatabaseNotLoaded as error:
                    # It is raised later, because an error that leaves `restore_draft` undoes the restore.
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
) -> RestoreResult:
    """Unpacks into `draft`, checks it, and moves it into the home. `is_repeat` means an earlier restore was killed."""
    progress("Unpacking and checking the archive")
    archive.unpack(file, draft)
    manifest = _read_manifest(file, draft)
    unpacked = Home(draft / HOME)
    try:
        check_sqlite_file(unpacked.database)
    except NightdeskError as error:
        raise InputError(str(error).replace(str(unpacked.database), f"The database in {file}")) from None
    if unknown := repositories.keys() - manifest.work.keys():
        raise InputError(f"The backup has no work in {min(unknown)}. It has: {', '.join(manifest.work) or 'none'}.")
    # A relative path, such as ../shop, must lead from the home and not from its draft.
    configured = {
        name: home.root / path.relative_to(unpacked.root) if path.is_relative_to(unpacked.root) else path
        for name, path in moving.configured_paths(unpacked).items()
    }
    locations = _locate_repositories(manifest, repositories, configured)
    # Every repository gets its objects before any gets a ref, so that a failure leaves no ref behind.
    for name, repository in locations.items():
        progress(f"Bringing back the work in {name}")
        _import_objects(name, repository, manifest.work[name], draft / WORK / f"{name}.bundle")
    notes: list[str] = []
    ref_count = 0
    for name, repository in locations.items():
        saved = manifest.work[name]
        if is_repeat:
            kept_refs = [work.KEPT_REF_PREFIX + commit for commit in saved.refs.values()]
            unlock_refs(repository, [*saved.refs, *kept_refs])
        notes += work.create_refs(repository, saved.refs)
        ref_count += len(saved.refs)
    for path in sorted(unpacked.root.iterdir()):
        if path.name not in (home.lock.name, home.restore_record.name, home.database.name):
            move_into_home(home, path, home.root / path.name)
    notes += _place_database(home, unpacked, manifest.made_at, progress)
    notes += moving.move_workspaces(home, manifest, locations)
    notes += [f"The work in {name} is left out, as you asked." for name in manifest.work if name not in locations]
    notes += [*manifest.notes, *moving.describe_missing(home), _NEVER_BACKED_UP]
    return RestoreResult(str(home.root), manifest.made_at, ref_count, tuple(dict.fromkeys(notes)))


def _locate_repositories(
    manifest: Manifest, given: Mapping[str, Path | None], configured: Mapping[str, Path]
) -> dict[str, Path]:
    """Finds each repository: where the operator says, or where its settings lead on this machine, or where it was."""
    locations = {}
    for name, saved in manifest.work.items():
        usual = configured[name] if name in configured and configured[name].is_dir() else Path(saved.path)
        if location := given.get(name, usual):
            locations[name] = location
    return locations


def _read_manifest(file: Path, draft: Path) -> Manifest:
    try:
        return Manifest.model_validate_json((draft / MANIFEST).read_bytes())
    except (OSError, ValidationError):
        raise archive.DamagedArchive(file, f"it has no {MANIFEST} that this version can read") from None


def _import_objects(name: str, repository: Path, saved: SavedRefs, bundle: Path) -> None:
    try:
        work.import_objects(repository, saved.refs, bundle)
    except NightdeskError as error:
        raise InputError(
            f"Nothing was restored, as the work in {name} cannot be brought back: {error} Clone or fetch the "
            f"repository at {repository}, give its new place with --repository {name}=PATH, or pass --without {name}."
        ) from None


def _place_database(home: Home, unpacked: Home, made_at: str, progress: Callable[[str], None]) -> list[str]:
    """Puts the database where `store.url` names, but never writes to a file outside the home. Returns notes."""
    try:
        location = locate_database(home, load_part(home, "store", StoreSettings))
    except NightdeskError as error:
        move_into_home(home, unpacked.database, home.database)
        return [f"The settings need fixing. {error}"]
    if isinstance(location, PostgresUrl):
        return _load_into_postgres(home, unpacked, location, made_at, progress)
    location = location.resolve()
    if not location.is_relative_to(home.root):
        move_into_home(home, unpacked.database, home.database)
        return [
            f"store.url names {location}, and the restored database is {home.database}. Move it, or remove that key."
        ]
    move_into_home(home, unpacked.database, location)
    return []


def _load_into_postgres(
    home: Home, unpacked: Home, url: PostgresUrl, made_at: str, progress: Callable[[str], None]
) -> list[str]:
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
