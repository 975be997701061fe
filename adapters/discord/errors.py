"""Discord's failures, in the hub's terms."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from enum import IntEnum
from http import HTTPStatus

import aiohttp
import discord

from adapters.discord.guide import BAD_TOKEN
from hub.api import ChannelError, Clock, RateLimited, Undeliverable

CALL_SECONDS = 90


class Code(IntEnum):
    UNKNOWN_CHANNEL = 10003
    UNKNOWN_MESSAGE = 10008
    TOO_MANY_OLD_EDITS = 30046
    MISSING_ACCESS = 50001
    CANNOT_WRITE_TO_USER = 50007
    MISSING_PERMISSIONS = 50013
    THREAD_ARCHIVED = 50083
    THREAD_EXISTS = 160004
    THREAD_LOCKED = 160005


FORBIDDEN = frozenset({Code.MISSING_ACCESS, Code.MISSING_PERMISSIONS})
GONE = frozenset({Code.UNKNOWN_MESSAGE, Code.UNKNOWN_CHANNEL})
DELETED = "The channel or thread was deleted. Ask in another."
_GRANT = "Give the bot the permissions listed in docs/discord.md."
_ADVICE_BY_CAUSE: dict[int, str] = {
    Code.UNKNOWN_CHANNEL: DELETED,
    Code.UNKNOWN_MESSAGE: "The message, or the one that began its thread, was deleted.",
    Code.MISSING_ACCESS: f"The bot was removed from the server, or may not view the channel. {_GRANT}",
    Code.MISSING_PERMISSIONS: _GRANT,
    Code.CANNOT_WRITE_TO_USER: "That person takes no direct messages from the bot. They can allow them in the server.",
    Code.THREAD_ARCHIVED: "The thread is archived. Reopen it, or ask in another.",
    Code.THREAD_LOCKED: "The thread is locked. Unlock it, or ask in another.",
}


class DiscordRefusal(Undeliverable):
    """Discord understood the call and said no."""

    def __init__(self, error: discord.HTTPException) -> None:
        self.code = error.code
        reason = " ".join(error.text.split())[:200]
        advice = _ADVICE_BY_CAUSE.get(self.code, "")
        super().__init__(f"Discord refused the call: {reason} (code {self.code or error.status}). {advice}".strip())


@asynccontextmanager
async def calling(clock: Clock) -> AsyncIterator[None]:
    """Bounds a REST call in time, and lets it fail only with a `ChannelError`."""
    try:
        async with clock.timeout(CALL_SECONDS):
            yield
    except discord.RateLimited as error:
        raise RateLimited(error.retry_after) from error
    except discord.LoginFailure as error:
        raise ChannelError(BAD_TOKEN) from error
    except discord.HTTPException as error:
        if error.status == HTTPStatus.UNAUTHORIZED:
            raise ChannelError(BAD_TOKEN) from error
        if error.status == HTTPStatus.REQUEST_TIMEOUT:
            raise ChannelError("Discord gave up waiting for the call.") from error
        raise DiscordRefusal(error) from error
    except (aiohttp.ClientError, OSError) as error:
        raise unreachable(error, "api_url") from error


def unreachable(error: Exception, setting: str) -> ChannelError:
    reason = str(error) or type(error).__name__
    return ChannelError(f"Discord did not answer ({reason}). Check the network and the `{setting}` setting.")
