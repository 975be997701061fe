"""`nightdesk security check`: what the policy says to a command, without running it."""

import json
import os
import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hub.cli.output import JsonOption
from hub.core.errors import InputError

if TYPE_CHECKING:
    from hub.core.toolcalls import Mode
    from hub.engine.policy.rules import Rules
    from hub.settings.home import Home

MAX_BATCH_BYTES = 16 * 1024 * 1024
_LEFT_UNQUOTED = re.compile(r"[;&|]{1,2}|(\d?[<>]{1,2}&?|&>)?[^\s'\"\\#()<>;&|]*(?<=.)")


def check(
    command: Annotated[list[str] | None, typer.Argument(help="The command, after --, as one word or several.")] = None,
    directory: Annotated[Path, typer.Option("--dir", metavar="DIR", help="The workspace, where it starts.")] = Path(),
    mode: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="careful, standard or trusted. Default: the workspace's, or standard."),
    ] = None,
    batch: Annotated[Path | None, typer.Option(metavar="FILE", help='JSON Lines, each {"command": "…"}.')] = None,
    as_json: JsonOption = False,
) -> None:
    """Say whether the policy would allow, ask about or deny a shell command, with no sandbox. Runs nothing."""
    from hub.core.toolcalls import Mode
    from hub.engine.policy.rules import judge
    from hub.execution.shell_analysis.calls import assess_command
    from hub.execution.shell_analysis.location import CallLocation, real_path
    from hub.settings.home import Home

    words = command or []
    has_command = bool("".join(words).strip())
    has_batch = batch is not None
    if has_command == has_batch:
        raise InputError("Give either a command after --, or --batch FILE.")
    if mode is not None and mode not in list(Mode):
        raise InputError(f"There is no mode {mode!r}. Use one of: {', '.join(Mode)}.")
    workspace = real_path(os.path.expanduser(directory))  # noqa: PTH111
    if not os.path.isdir(workspace):  # noqa: PTH112
        raise InputError(f"{directory} is not a folder. Give the workspace's folder with --dir.")
    commands = _read_batch(batch) if batch else [_join_words(words)]
    home = Home.locate()
    usual_mode, rules = _operators_policy(home, workspace)
    place = CallLocation(workspace, Path.home(), home.root)
    rulings = [judge(assess_command(text, place), Mode(mode or usual_mode), False, rules) for text in commands]
    if as_json:
        answers = [{"decision": ruling.decision.value, "reason": ruling.reason} for ruling in rulings]
        typer.echo(json.dumps(answers if batch else answers[0]))
        return
    for ruling in rulings:
        reason = "".join(character if character.isprintable() else " " for character in ruling.reason)
        typer.echo(f"{ruling.decision}: {reason}")


def _join_words(words: list[str]) -> str:
    """Returns a command line. Several words are quoted, but operators, `~`, variables and patterns keep working."""
    if len(words) == 1:
        return words[0]
    return " ".join(word if _LEFT_UNQUOTED.fullmatch(word) else shlex.quote(word) for word in words)


def _operators_policy(home: "Home", workspace: Path) -> tuple["Mode", "Rules"]:
    """Returns the mode and the rules that the settings give to that folder."""
    from hub.core.toolcalls import Mode
    from hub.engine.policy.rules import Rules

    if not home.config.exists():
        return Mode.STANDARD, Rules()
    from hub.settings.loading import load_settings

    settings = load_settings(home)
    allow = settings.policy.allow
    deny = settings.policy.deny
    for workspace_settings in settings.workspaces.values():
        if workspace_settings.path and workspace_settings.path.resolve() == workspace:
            return workspace_settings.mode, Rules(
                (*allow, *workspace_settings.allow), (*deny, *workspace_settings.deny)
            )
    return Mode.STANDARD, Rules(allow, deny)


def _read_batch(file: Path) -> list[str]:
    from hub.settings.textfiles import decode_text

    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_BATCH_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}. Give --batch a file of JSON Lines.") from error
    if len(content) > MAX_BATCH_BYTES:
        raise InputError(f"{file} is larger than {MAX_BATCH_BYTES // 2**20} MiB. Split it.")
    commands = []
    for number, line in enumerate(decode_text(content, str(file), MAX_BATCH_BYTES).split("\n"), 1):
        if not line.strip():
            continue
        try:
            entry = json.loads(line)
        except (ValueError, RecursionError):
            entry = None
        if not isinstance(entry, dict) or not isinstance(entry.get("command"), str):
            raise InputError(f'{file}, line {number}: write one JSON object in UTF-8, like {{"command": "ls"}}.')
        commands.append(entry["command"])
    return commands
