"""The `nightdesk` command. Each command imports what it needs when it runs, so that the others start quickly."""

import gc
import os
import sys
from collections.abc import Callable

import typer

from hub.cli import (
    approvals,
    backups,
    campaigns,
    chat,
    clock,
    cron,
    demo,
    doctor,
    init,
    logs,
    loops,
    memory,
    memory_passes,
    people,
    rules,
    security,
    security_check,
    service,
    sessions,
    spawn,
    status,
    store,
    up,
    verify,
    webhook,
    workers,
)
from hub.core.errors import InputError, NightdeskError
from hub.ops.units import export_variables


def _group(summary: str, *commands: Callable[..., None]) -> typer.Typer:
    """Makes a group of commands. Each is named after its function, but `listed` becomes `list`."""
    group = typer.Typer(
        help=summary,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for command in commands:
        group.command("list" if command.__name__ == "listed" else None)(command)
    return group


app = _group(
    "A hub between your team's chat and its coding agents.",
    init.init,
    doctor.doctor,
    up.up,
    up.link,
    status.status,
    chat.chat,
    campaigns.run,
    verify.verify,
    loops.heartbeat,
    loops.nudge,
    loops.watch,
    demo.demo,
    logs.logs,
    up.reload,
    backups.backup,
    backups.restore,
    workers.worker,
)
app.callback()(up.options)
app.add_typer(_group("Run the hub under systemd or launchd.", service.install, service.uninstall), name="service")
app.add_typer(_group("Work in phases that advance only on proof.", *campaigns.COMMANDS), name="campaign")
app.add_typer(_group("Schedules; also lists and ends heartbeats, nudges and watches.", *cron.COMMANDS), name="cron")
app.add_typer(_group("Members, their roles and pairing codes.", *people.COMMANDS), name="people")
app.add_typer(_group("Workers and their tokens.", workers.listed, workers.add, workers.revoke), name="workers")
app.add_typer(_group("The database.", store.move), name="store")
app.add_typer(_group("The machine's date, after a long absence.", clock.confirm), name="clock")
app.add_typer(_group("Parallel subagents.", spawn.run), name="spawn")
app.add_typer(_group("Sessions and their transcripts.", sessions.listed, sessions.export), name="sessions")
app.add_typer(
    _group(
        "Tool calls and questions that wait for a person.",
        approvals.listed,
        approvals.allow,
        approvals.deny,
        approvals.answer,
    ),
    name="approvals",
)
app.add_typer(_group('What "Always allow" has stored.', rules.listed, rules.remove), name="rules")
app.add_typer(_group("The policy and the audit log.", security_check.check, security.audit), name="security")
memory.group.add_typer(_group("", memory_passes.passes, memory_passes.consolidate, memory_passes.undo))
app.add_typer(memory.group, name="memory")
app.add_typer(
    _group(
        "Work that events from outside start.",
        webhook.add,
        webhook.listed,
        webhook.deliveries,
        webhook.retry,
        webhook.secret,
        webhook.remove,
    ),
    name="webhook",
)


def main() -> None:
    # At its default of 700 objects, the garbage collector takes a tenth of start-up and of a busy moment.
    gc.set_threshold(20_000)
    try:
        export_variables()
        app(prog_name="nightdesk")
    except NightdeskError as error:
        typer.echo(str(error), err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except BrokenPipeError:
        # The reader has closed the pipe, as `head` does. Without this, Python complains once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
