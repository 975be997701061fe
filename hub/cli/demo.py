"""`nightdesk demo`."""

import typer

from hub.cli.output import JsonOption


def demo(as_json: JsonOption = False) -> None:
    """Watch the gate catch a scripted agent that claims success. Needs no model and no tokens."""
    import asyncio
    from contextlib import suppress

    from hub.cli.demo_run import run_demo

    with suppress(KeyboardInterrupt):
        raise typer.Exit(asyncio.run(run_demo(as_json)))
