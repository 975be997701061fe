"""`nightdesk service`."""

import shlex
import subprocess
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from hub.cli.output import JsonOption, print_json
from hub.core.errors import InputError, NightdeskError
from hub.ops.units import Manager, unit_for
from hub.settings.home import Home

_OWN = Manager.LAUNCHD if sys.platform == "darwin" else Manager.SYSTEMD
ManagerOption = Annotated[Manager, typer.Option(help="The service manager.")]


def install(
    manager: ManagerOption = _OWN,
    start: Annotated[bool, typer.Option(help="Also enable and start it.")] = True,
    show: Annotated[bool, typer.Option("--print", help="Print the unit, and change nothing.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace a unit that differs.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Run the hub as a service of this user, with this shell's PATH."""
    from hub.ops.doctor.machine import shell_only_variables
    from hub.settings.loading import load_settings

    home = Home.locate()
    unit = unit_for(manager, home, load_settings(home).server.drain)
    if show:
        print_json({"file": str(unit.path), "text": unit.text}) if as_json else typer.echo(unit.text, nl=False)
        return
    try:
        if (existed := unit.path.exists()) and unit.path.read_bytes() != unit.text.encode() and not force:
            raise InputError(f"{unit.path} exists and differs. See the new one with --print, or pass --force.")
        for folder in (home.root, home.log.parent, unit.path.parent):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        unit.path.write_text(unit.text, encoding="utf-8")
    except OSError as error:
        raise NightdeskError(f"{error.filename} cannot be written ({error.strerror}). Check its owner.") from None
    notes = [unit.hint]
    if missing := shell_only_variables(home):
        notes.insert(0, f"The service will not see this shell's {', '.join(missing)}. Put them in {home.dotenv}.")
    if start and existed and manager is Manager.LAUNCHD:
        # launchd refuses to load a job twice. It may not be loaded, so a failure means nothing.
        _failure(unit.stop)
    for command in unit.start if start else ():
        if failure := _failure(command):
            raise NightdeskError(f"{unit.path} is written, but {failure} Run that from a login session of this user.")
    if as_json:
        print_json({"file": str(unit.path), "started": start, "notes": notes})
        return
    then = f"{manager} was told to start it. `nightdesk doctor` says whether it is up."
    if not start:
        then = f"Start it with: {' && '.join(map(shlex.join, unit.start))}"
    typer.echo("\n".join([f"Wrote {unit.path}.", then, *notes]))


def uninstall(manager: ManagerOption = _OWN, as_json: JsonOption = False) -> None:
    """Stop the service and remove its unit. The home stays."""
    unit = unit_for(manager, Home.locate(), 0)
    if not unit.path.exists():
        raise InputError(f"There is no {unit.path}, so there is nothing to remove.")
    failure = _failure(unit.stop)
    unit.path.unlink()
    if failure:
        raise NightdeskError(f"{unit.path} is removed, but {failure} Check that the hub has stopped.")
    print_json({"removed": str(unit.path)}) if as_json else typer.echo(f"Stopped the service and removed {unit.path}.")


def _failure(command: Sequence[str]) -> str | None:
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    except OSError as error:
        return f"`{shlex.join(command)}` could not be run ({error.strerror})."
    return f"`{shlex.join(command)}` failed ({' '.join(done.stderr.split())[:300]})." if done.returncode else None
