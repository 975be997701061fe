"""Discord's failures, in the hub's terms."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from enum import IntEnum
from http import HTTPStatus

import aiohttp
import discord

from hub.api import ChannelError, Clock, RateLimited, Undeliverable

CALL_SECONDS = 90
BAD_TOKEN = (
    "Discord refused the bot's token. In the Developer Portal, open Bot, press Reset Token, "
    "and put the new one in the channel's `token` setting."
)


class Code(IntEnum):
    UNKNOWN_CHANNEL = 10003
    UNKNOWN_MESSAGE = 10008
    TOO_MANY_OLD_EDITS = 30046
    MISSING_ACCESS = 50001
    MISSING_PERMISSIONS = 50013
    THREAD_ARCHIVED = 50083
    THREAD_EXISTS = 160004
    THREAD_LOCKED = 160005


FORBIDDEN = frozenset({Code.MISSING_ACCESS, Code.MISSING_PERMISSIONS})


class Refused(Undeliverable):
    """Discord understood the call and said no."""

    def __init__(self, error: discord.HTTPException) -> None:
        self.code = error.code
        cure = " Give the bot the permissions listed in docs/discord.md." if self.code in FORBIDDEN else ""
        reason = " ".join(error.text.split())[:200]
        super().__init__(f"Discord refused the call: {reason} (code {self.code or error.status}).{cure}")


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
        raise Refused(error) from error
    except (aiohttp.ClientError, OSError) as error:
        raise unreachable(error, "api_url") from error


def unreachable(error: Exception, setting: str) -> ChannelError:
    reason = str(error) or type(error).__name__
    return ChannelError(f"Discord did not answer ({reason}). Check the network and the `{setting}` setting.")
