"""The command line, without the cost of a process."""

import asyncio
import contextvars

from typer.testing import CliRunner

from hub.cli.main import app
from hub.core.errors import NightdeskError


async def nightdesk(home, *arguments, typed=None):
    """In a thread, so that servers in the test's own loop can answer. A refusal is raised."""

    def invoke():
        return CliRunner().invoke(app, [*map(str, arguments)], typed, env={"NIGHTDESK_HOME": str(home.root)})

    result = await asyncio.to_thread(contextvars.Context().run, invoke)
    if result.exception and not isinstance(result.exception, SystemExit):
        raise result.exception
    return result


async def refusal(home, *arguments):
    try:
        result = await nightdesk(home, *arguments)
    except NightdeskError as error:
        return str(error)
    raise AssertionError(f"It was not refused: {result.output}")
