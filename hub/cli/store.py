"""`nightdesk store move`."""

from pathlib import Path
from typing import Annotated

import typer

from hub.cli.output import JsonOption, print_json, printable, progress
from hub.core.errors import InputError
from hub.settings.home import Home

_VARIABLE = "NIGHTDESK_STORE_URL"


def move(
    url: Annotated[
        str | None,
        typer.Argument(help="An empty database: postgres://USER:PASSWORD@HOST:5432/DATABASE. Default: store.url."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Copy this home's database from SQLite to PostgreSQL, and check the counts. Stop the hub first."""
    import asyncio

    from hub.settings.loading import load_part
    from hub.settings.schema import StoreSettings
    from hub.store.identity import DatabaseIdentity
    from hub.store.location import PostgresUrl, locate_database
    from hub.store.lock import lock_complete_home
    from hub.store.snapshots import check_sqlite_file

    home = Home.locate()
    configured = locate_database(home, load_part(home, "store", StoreSettings))
    target = configured if url is None else PostgresUrl.parse(url)
    if isinstance(target, Path):
        raise InputError("Name the database: nightdesk store move postgres://USER:PASSWORD@HOST:5432/DATABASE")
    if not isinstance(configured, Path) and configured.shown != target.shown:
        raise InputError(
            f"store.url already names {configured}. To move the SQLite file to {target}, set store.url to that. "
            "To go from one PostgreSQL database to another, use pg_dump, or `backup` and `restore`."
        )
    file = configured if isinstance(configured, Path) else home.database
    if not file.exists():
        raise InputError(f"There is no {file} to move. Check NIGHTDESK_HOME. A new hub needs only store.url.")

    from hub.store.postgres.moving import load

    with lock_complete_home(home), progress() as show:
        identity = DatabaseIdentity.of(home, file)
        check_sqlite_file(file)
        identity.check_file(file)
        counts = asyncio.run(load(home, file, target, show))
        identity.record_copy(target)
    steps = []
    if isinstance(configured, Path):
        steps += [
            f"Add the line {_VARIABLE}=URL to {home.dotenv}, with the URL that you gave here.",
            f'Set url = "${{{_VARIABLE}}}" under [store] in {home.config}. '
            "Until then the hub still uses the SQLite file.",
        ]
    steps += [
        "Start the hub with `nightdesk up`.",
        f"{file} is left in place, and is no longer kept up to date. Delete it once all is well.",
    ]
    rows = sum(counts.values())
    if as_json:
        print_json({"from": str(file), "to": str(target), "rows": rows, "tables": counts, "next": steps})
        return
    lines = [f"Copied {rows:,} rows to {target}. All {len(counts)} tables have the same count in both.", "", "Next:"]
    typer.echo(printable("\n".join(lines + [f"  {number}. {step}" for number, step in enumerate(steps, 1)])))
