"""Serves the dashboard's one HTML page, and its scripts, styles and icons."""

from pathlib import Path

from aiohttp import web

_FOLDER = Path(__file__).parent / "static"


async def _index(request: web.Request) -> web.StreamResponse:
    return web.FileResponse(_FOLDER / "index.html")


STATIC_ROUTES = (web.get("/", _index), web.static("/static", _FOLDER))
"""These need no sign-in, because they hold no data. The server adds its security headers, and checks `/`'s origin."""
