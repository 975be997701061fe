"""The choices of `nightdesk init`, as its flags give them."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path

import typer

from hub.cli.output import harmless
from hub.core.channel import ChannelError
from hub.core.errors import InputError
from hub.ops.first_run.channels import NewChannel
from hub.ops.first_run.finding import current_repository, installed_agents, name_for
from hub.ops.first_run.writing import Choices
from hub.settings.home import Home
from hub.settings.schema import ServerSettings
from hub.settings.variables import Variables


@dataclass(frozen=True, slots=True)
class Flags:
    agents: list[str]
    workspaces: list[str]
    channels: list[str]
    keys: list[str]
    listen: str | None
    check: bool


def from_flags(home: Home, flags: Flags) -> Choices:
    choices = begin(home, flags)
    choices.agents = choices.agents or {name: [] for name in installed_agents()}
    if not choices.workspaces and (here := current_repository()):
        choices.workspaces[name_for(here, ())] = here
    for channel in choices.channels:
        for key in channel.questions():
            if key not in channel.values and channel.is_required(key):
                advice = f"Export {channel.variable(key)}, or pass" if channel.is_secret(key) else "Pass"
                raise InputError(f"{channel.kind} needs its {key}. {advice} --set {channel.kind}.{key}=VALUE.")
        channel.settings()
        try:
            for key in channel.questions() if flags.check else ():
                tell(channel, channel.check_secret(key))
            tell(channel, channel.check_connection() if flags.check else None)
        except ChannelError as error:
            raise InputError(f"{channel.kind}: {error} Nothing was written; --no-check writes it untried.") from None
    return choices


def begin(home: Home, flags: Flags) -> Choices:
    choices = Choices(flags.listen or ServerSettings().listen)
    for name, _, command in (each.partition("=") for each in flags.agents):
        try:
            choices.agents[name] = shlex.split(command)
        except ValueError as error:
            raise InputError(f"The command of {name} cannot be read: {error}. Check its quotes.") from None
    for written in flags.workspaces:
        add_workspace(choices, written)
    keys = [(*name.partition(".")[::2], sign, value) for name, sign, value in (x.partition("=") for x in flags.keys)]
    if not all(key and sign for _, key, sign, _ in keys):
        raise InputError("Write --set KIND.KEY=VALUE, where KIND is a platform's name.")
    channels = {kind: new_channel(home, kind) for kind in [*flags.channels, *(each[0] for each in keys)]}
    for kind, key, _, value in keys:
        channels[kind].set(key, value)
    choices.channels = list(channels.values())
    return choices


def add_workspace(choices: Choices, written: str) -> None:
    name, sign, rest = written.partition("=")
    is_named = bool(sign) and "/" not in name
    path = Path(os.path.expanduser(rest if is_named else written)).resolve()  # noqa: PTH111 (never raises)
    if not os.path.isdir(path):  # noqa: PTH112 (never raises)
        raise InputError(f"{path} is not a folder. Name a git repository or a plain folder.")
    choices.workspaces[name if is_named else name_for(path, choices.workspaces)] = path


def new_channel(home: Home, kind: str) -> NewChannel:
    """With the secrets that the environment or .env already has."""
    channel = NewChannel(kind)
    known = Variables(home).from_file | dict(os.environ)
    for key in channel.secret_keys():
        if value := known.get(channel.variable(key)):
            channel.set(key, value)
    return channel


def tell(channel: NewChannel, found: str | None) -> None:
    if found:
        typer.echo(harmless(f"{channel.kind}: {found}"), err=True)
