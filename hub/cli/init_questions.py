"""The choices of `nightdesk init`, asked at a terminal. What a flag has settled is not asked."""

from collections.abc import Callable
from importlib.metadata import entry_points

import typer

from hub.cli.init_flags import InitFlags, add_workspace, new_channel, parse_flags, print_check_result
from hub.cli.output import printable
from hub.core.errors import InputError, NightdeskError
from hub.ops.first_run.channels import NewChannel
from hub.ops.first_run.discovery import installed_agents, nearby_repositories
from hub.ops.first_run.writing import InitChoices
from hub.settings.channels import ENTRY_POINT_GROUP
from hub.settings.home import Home
from hub.settings.work import PRESETS

_NONE = "none"


def choices_from_questions(home: Home, flags: InitFlags) -> InitChoices:
    choices = parse_flags(home, flags)
    if not choices.agents:
        found = installed_agents()
        typer.echo(f"Agents on this machine: {', '.join(found) or _NONE}.")
        chosen = _choose("Which to use (the first is the default)", list(PRESETS), ", ".join(found))
        choices.agents = {name: [] for name in chosen}
    if not choices.workspaces:
        _ask_until_valid(lambda: _ask_workspaces(choices))
    if not choices.channels:
        kinds = sorted(entry_points(group=ENTRY_POINT_GROUP).names)
        typer.echo(f"\nThe web and the terminal always work. Chat platforms: {', '.join(kinds)}.")
        choices.channels = [new_channel(home, kind) for kind in _choose("Which to connect", kinds, "")]
    choices.channels = [channel for channel in choices.channels if _set_up_channel(channel, flags.check)]
    typer.echo()
    return choices


def _ask_list(question: str, default: str) -> list[str]:
    answer: str = typer.prompt(f"{question}, with commas between", default or _NONE)
    return list(dict.fromkeys(part.strip() for part in answer.split(",") if part.strip() not in ("", _NONE)))


def _choose(question: str, known: list[str], default: str) -> list[str]:
    while True:
        chosen = [name.lower() for name in _ask_list(question, default)]
        if set(chosen) <= set(known):
            return chosen
        _print_error(f"Choose from: {', '.join(known)}.")


def _ask_workspaces(choices: InitChoices) -> None:
    found = {str(number): str(path) for number, path in enumerate(nearby_repositories(), 1)}
    typer.echo("\nRepositories:" if found else "\nNo repository was found nearby.")
    for number, path in found.items():
        typer.echo(printable(f"  {number:>2}  {path}"))
    choices.workspaces.clear()
    for answer in _ask_list("Where agents work, as numbers or paths", "1" if found else ""):
        add_workspace(choices, found.get(answer, answer))


def _ask_until_valid(ask: Callable[[], None]) -> None:
    while True:
        try:
            return ask()
        except InputError as error:
            _print_error(error)


class _Skipped(Exception):
    """The person left a platform for later."""


def _set_up_channel(channel: NewChannel, check: bool) -> bool:
    """Asks for a channel's keys until they work. Returns False if the person leaves the channel for later."""
    typer.secho(f"\n{channel.kind} (an empty answer leaves it for later)", bold=True)
    for number, step in enumerate(channel.guide.steps if channel.guide else (), 1):
        typer.echo(f"  {number}. {step}")
    while True:
        try:
            for key, where in channel.questions().items():
                _ask_key(channel, key, where, check)
            channel.settings()
            print_check_result(channel, channel.check_connection() if check else None)
            break
        except _Skipped:
            return False
        except NightdeskError as error:
            _print_error(error)
            channel.values = {key: value for key, value in channel.values.items() if key not in channel.questions()}
    if "allow" not in channel.values:
        typer.echo(channel.guide.own_id if channel.guide else "Only the people whom you name here are let in.")
        channel.set("allow", ",".join(_ask_list("Who may talk and approve, as ids", "")))
    return True


def _ask_key(channel: NewChannel, key: str, where: str, check: bool) -> None:
    """Asks for one key, unless it is known, until its platform accepts it or the person keeps it anyway."""
    while True:
        if key not in channel.values:
            question = f"{where}\n{key}".lstrip()
            answer = typer.prompt(question, "", hide_input=channel.is_secret(key), show_default=False)
            if not answer:
                raise _Skipped
            channel.set(key, answer)
        try:
            return print_check_result(channel, channel.check_secret(key) if check else None)
        except NightdeskError as error:
            _print_error(error)
            if typer.confirm("Keep it all the same?"):
                return None
            del channel.values[key]


def _print_error(problem: object) -> None:
    typer.secho(printable(str(problem)), fg="red")
