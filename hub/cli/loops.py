"""`nightdesk heartbeat`, `nudge` and `watch`. `nightdesk cron` lists and ends what they make."""

from typing import Annotated

import typer

from hub.cli.jobs import TextArgument, ZoneOption, create_job
from hub.cli.options import ToOption, WorkspaceOption
from hub.cli.output import JsonOption

EveryOption = Annotated[str | None, typer.Option(metavar="DURATION", help="The interval.")]


def heartbeat(
    action: Annotated[str, typer.Argument(help="list, add TEXT, remove N, on, off or run.")] = "list",
    item: TextArgument = None,
    every: EveryOption = None,
    hours: Annotated[str | None, typer.Option(metavar="FROM-TO", help="Active hours, such as 09:00-18:00.")] = None,
    turns: Annotated[int | None, typer.Option(metavar="N", help="The most items to run in a day.")] = None,
    time: Annotated[str | None, typer.Option(metavar="DURATION", help="The deadline of each item.")] = None,
    usd: Annotated[float | None, typer.Option(metavar="DOLLARS", help="The most that a day's items may cost.")] = None,
    tz: ZoneOption = None,
    to: ToOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Keep a checklist that the agent works through at an interval."""
    limits = {"every": every, "hours": hours, "turns": turns, "time": time, "usd": usd, "tz": tz}
    create_job("heartbeat", to, workspace, as_json, action=action, item=" ".join(item or ()), **limits)


def nudge(
    goal: TextArgument = None,
    idle: Annotated[str | None, typer.Option(metavar="DURATION", help="How long the session must be idle.")] = None,
    turns: Annotated[int | None, typer.Option(metavar="N", help="The most steps.")] = None,
    time: Annotated[str | None, typer.Option(metavar="DURATION", help="The deadline of all its steps.")] = None,
    usd: Annotated[float | None, typer.Option(metavar="DOLLARS", help="The most that all its steps may cost.")] = None,
    to: ToOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Keep a session working towards a goal. `cron list` shows it, and `cron remove` ends it."""
    create_job("nudges", to, workspace, as_json, goal=" ".join(goal or ()), idle=idle, turns=turns, time=time, usd=usd)


def watch(
    url: Annotated[str | None, typer.Argument(help="Watch its HTTP status.")] = None,
    command: Annotated[
        str | None, typer.Option("--run", metavar="COMMAND", help="Or this command's exit code.")
    ] = None,
    proof: Annotated[bool, typer.Option("--proof", help="Or the verdict on the workspace, or on the URL.")] = False,
    json_path: Annotated[
        str | None, typer.Option(metavar="PATH", help="Watch this value in the body or output.")
    ] = None,
    output: Annotated[bool, typer.Option("--output", help="Watch the body or output itself.")] = False,
    until: Annotated[
        str | None, typer.Option(metavar="VALUE", help="The value to wait for. Default: any change.")
    ] = None,
    every: EveryOption = None,
    time: Annotated[str | None, typer.Option(metavar="DURATION", help="The deadline.")] = None,
    then: Annotated[str | None, typer.Option(metavar="TEXT", help="What the agent should do on waking.")] = None,
    to: ToOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Wake a session when something changes. `cron list` shows it, and `cron remove` ends it."""
    probe = {"url": url, "command": command, "proof": proof, "json_path": json_path, "output": output}
    create_job("watches", to, workspace, as_json, until=until, every=every, time=time, then=then, **probe)
