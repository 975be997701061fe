"""`nightdesk clock confirm`."""

import typer

from hub.cli.output import JsonOption, print_json
from hub.core.clock import Clock
from hub.core.errors import NightdeskError
from hub.settings.home import Home


def confirm(as_json: JsonOption = False) -> None:
    """Say that this machine's date is right, after a long absence. The hub may be running."""
    from hub.store.timekeeping import SeenTime, write_seen_time

    home = Home.locate()
    now = Clock().now()
    try:
        write_seen_time(home, SeenTime(now, now))
    except OSError as error:
        raise NightdeskError(f"{home.root} cannot be written ({error.strerror}). Check NIGHTDESK_HOME.") from None
    if as_json:
        print_json({"confirmed": now.isoformat(timespec="seconds")})
    else:
        typer.echo(f"Confirmed: it is {now:%Y-%m-%d %H:%M} UTC. Schedules and the removal of old data go on.")
