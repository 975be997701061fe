"""Runs the demo's campaign on a hub of its own."""

import asyncio
import sys
import tempfile
from pathlib import Path

import typer

from hub.app import running_hub
from hub.cli.client import ApiClient
from hub.cli.following import follow_campaign
from hub.demo.home import PLAN, create_demo_home

_INTRODUCTION = """\
This is a scripted demo: the agent is a short script, and no model is involved. The hub, the browser and the
verdicts are real. The agent will show 1 card of 38 and claim success.
"""


async def run_demo(as_json: bool) -> int:
    # The folder is left to the system's own clean-up, so that the pictures can be opened afterwards.
    home = await asyncio.to_thread(create_demo_home, Path(tempfile.mkdtemp(prefix="nightdesk-demo-")))
    async with running_hub(home) as hub:
        typer.echo(f"{_INTRODUCTION}\nWatch it in a browser: {hub.server.sign_in_link('chat')}\n", err=True)
        code = await asyncio.to_thread(_start_and_follow, ApiClient(home), as_json)
        if sys.stdin.isatty() and sys.stdout.isatty() and not as_json:
            typer.echo("\nThe web page stays open. Ctrl-C ends the demo.")
            await asyncio.Event().wait()
    return code


def _start_and_follow(client: ApiClient, as_json: bool) -> int:
    campaign = client.call("POST", "campaigns", body={"plan": PLAN.read_text(), "to": "web:main"})
    try:
        follow_campaign(client, campaign["id"], as_json)
    except typer.Exit as end:
        return end.exit_code
    return 0
