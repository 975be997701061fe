"""The command line with no process of its own, whose start would cost more than the rest of a test."""

import asyncio
import json

from typer.testing import CliRunner

from hub.cli.main import app


async def printed(office, *arguments):
    """A failure is raised. It runs in a thread, so that a hub in this process can answer it."""
    env = {"NIGHTDESK_HOME": str(office.home.root)}
    result = await asyncio.to_thread(CliRunner().invoke, app, arguments, env=env, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


async def ran(office, *arguments):
    return json.loads(await printed(office, *arguments, "--json"))
