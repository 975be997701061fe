"""Trouble for any call of a platform's API, whatever the call is."""

import asyncio
from collections import Counter
from enum import Enum, auto

from aiohttp import web


class Trouble(Enum):
    RATE_ERROR = auto()
    ERROR_BEFORE_EFFECT = auto()
    ERROR_AFTER_EFFECT = auto()
    CUT_BEFORE_EFFECT = auto()
    CUT_AFTER_EFFECT = auto()


class Weather:
    """Fair until `forecast` is replaced, or `moving` is cleared."""

    def __init__(self, rate_error):
        """`rate_error` makes the platform's own response of that kind."""
        self._rate_error = rate_error
        self.forecast = lambda: None
        """Gives the `Trouble` for the next call, or None."""
        self.moving = asyncio.Event()
        """Calls hang while it is clear."""
        self.moving.set()
        self.befell = Counter()

    @web.middleware
    async def middleware(self, request, handler):
        if "Upgrade" in request.headers:
            return await handler(request)
        await self.moving.wait()
        if not (trouble := self.forecast()):
            return await handler(request)
        self.befell[trouble] += 1
        if trouble is Trouble.RATE_ERROR:
            return self._rate_error()
        if trouble in (Trouble.ERROR_AFTER_EFFECT, Trouble.CUT_AFTER_EFFECT):
            await handler(request)
        if trouble in (Trouble.CUT_BEFORE_EFFECT, Trouble.CUT_AFTER_EFFECT) and request.transport:
            request.transport.abort()
        return web.Response(status=502, text="<html>Bad Gateway</html>", content_type="text/html")
