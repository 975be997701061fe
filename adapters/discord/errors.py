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


class DiscordErrorCode(IntEnum):
    """Lists the error codes of Discord's that the adapter acts on."""

    UNKNOWN_CHANNEL = 10003
    UNKNOWN_MESSAGE = 10008
    TOO_MANY_OLD_EDITS = 30046
    MISSING_ACCESS = 50001
    CANNOT_WRITE_TO_USER = 50007
    MISSING_PERMISSIONS = 50013
    THREAD_ARCHIVED = 50083
    THREAD_EXISTS = 160004
    THREAD_LOCKED = 160005


FORBIDDEN = frozenset({DiscordErrorCode.MISSING_ACCESS, DiscordErrorCode.MISSING_PERMISSIONS})
GONE = frozenset({DiscordErrorCode.UNKNOWN_MESSAGE, DiscordErrorCode.UNKNOWN_CHANNEL})
DELETED = "The channel or thread was deleted. Ask in another."
_GRANT_PERMISSIONS = "Give the bot the permissions listed in docs/discord.md."
_ADVICE_BY_CAUSE: dict[int, str] = {
    DiscordErrorCode.UNKNOWN_CHANNEL: DELETED,
    DiscordErrorCode.UNKNOWN_MESSAGE: "The message, or the one that began its thread, was deleted.",
    DiscordErrorCode.MISSING_ACCESS: (
        f"The bot was removed from the server, or may not view the channel. {_GRANT_PERMISSIONS}"
    ),
    DiscordErrorCode.MISSING_PERMISSIONS: _GRANT_PERMISSIONS,
    DiscordErrorCode.CANNOT_WRITE_TO_USER: (
        "That person blocks direct messages from the bot. They can allow them in the server."
    ),
    DiscordErrorCode.THREAD_ARCHIVED: "The thread is archived. Reopen it, or ask in another.",
    DiscordErrorCode.THREAD_LOCKED: "The thread is locked. Unlock it, or ask in another.",
}


class DiscordRefusal(Undeliverable):
    """Discord understood the call and refused it."""

    def __init__(self, error: discord.HTTPException) -> None:
        self.code = error.code
        reason = " ".join(error.text.split())[:200]
        advice = _ADVICE_BY_CAUSE.get(self.code, "")
        super().__init__(f"Discord refused the call: {reason} (code {self.code or error.status}). {advice}".strip())


@asynccontextmanager
async def api_call(clock: Clock) -> AsyncIterator[None]:
    """Puts a time limit on a REST call, and turns each of its failures into a `ChannelError`."""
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
            raise ChannelError("The call to Discord timed out.") from error
        raise DiscordRefusal(error) from error
    except (aiohttp.ClientError, OSError) as error:
        raise unreachable(error, "api_url") from error


def unreachable(error: Exception, setting: str) -> ChannelError:
    reason = str(error) or type(error).__name__
    return ChannelError(f"Discord did not answer ({reason}). Check the network and the `{setting}` setting.")
