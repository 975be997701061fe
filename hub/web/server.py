"""The hub's HTTP server."""

import errno
import logging
from collections.abc import Awaitable, Callable
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from hub.core.errors import InputError, NightdeskError
from hub.settings.schema import ServerSettings
from hub.web.access import COOKIE, SIGN_IN_LIFETIME, Access
from hub.web.routing import PREFIX, Api, Call, NotFound, Route

log = logging.getLogger(__name__)

LARGEST_BODY = 1024 * 1024
_STATIC = Path(__file__).with_name("static")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}
_REFUSALS = {
    404: ("not_found", f"There is no such route. {PREFIX}/openapi.json lists them."),
    405: ("method_not_allowed", f"This route does not take that method. {PREFIX}/openapi.json lists them."),
    413: ("too_large", f"The request is larger than the limit of {LARGEST_BODY:,} bytes. Send less."),
}


def error_response(status: int, code: str, message: str) -> web.Response:
    return web.json_response({"error": {"code": code, "message": message}}, status=status)


class Server:
    def __init__(self, settings: ServerSettings, access: Access) -> None:
        self._settings, self._access = settings, access
        self.api = Api()
        self.app = web.Application(middlewares=[self._guard], client_max_size=LARGEST_BODY)
        """Routes added here, outside the API, must authenticate their callers themselves."""
        self.ready = False
        self.url = ""
        """How processes on this machine reach it."""
        self.app.on_response_prepare.append(_add_headers)
        self._runner = web.AppRunner(self.app, access_log=None, shutdown_timeout=0.5)

        @self.api.route("POST", "/sign-in-links", "Make a link that signs one browser in")
        async def link(call: Call) -> object:
            return {"url": self.sign_in_link()}

    def sign_in_link(self) -> str:
        return f"{(self._settings.public_url or self.url).rstrip('/')}/sign-in?code={self._access.new_code()}"

    async def start(self) -> None:
        self.app.add_routes(web.route(route.method, route.path, _adapt(route)) for route in self.api.routes)
        self.app.router.add_get("/healthz", self._health)
        self.app.router.add_get("/sign-in", self._sign_in, allow_head=False)
        self.app.router.add_get("/", self._page)
        self.app.router.add_static("/static", _STATIC)
        await self._runner.setup()
        host = self._settings.host
        try:
            await web.TCPSite(self._runner, host, self._settings.port).start()
        except (OSError, UnicodeError) as error:
            is_taken = isinstance(error, OSError) and error.errno == errno.EADDRINUSE
            cause = "another program uses that port" if is_taken else error
            raise NightdeskError(
                f"The hub cannot listen on {self._settings.listen}: {cause}. Set another `listen` under [server]."
            ) from None
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self._runner.addresses[0][1]}"

    async def close(self) -> None:
        self.ready = False
        await self._runner.cleanup()

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if not request.path.startswith(PREFIX) or self._access.admits(request):
            return await _answer(request, handler)
        message = "Send the server's token as `Authorization: Bearer …`, or follow a link from `nightdesk link`."
        response = error_response(401, "unauthorized", message)
        response.headers["WWW-Authenticate"] = "Bearer"
        return response

    async def _health(self, request: web.Request) -> web.Response:
        return web.json_response({"status": "ok"}) if self.ready else error_response(503, "starting", "Not ready yet.")

    async def _page(self, request: web.Request) -> web.StreamResponse:
        return web.FileResponse(_STATIC / "index.html")

    async def _sign_in(self, request: web.Request) -> web.Response:
        if not (signed := self._access.redeem(request.query.get("code", ""))):
            return web.Response(status=303, headers={"Location": "./#spent"})
        cookie, key = signed
        response = web.Response(status=303, headers={"Location": f"./#key={key}"})
        response.set_cookie(COOKIE, cookie, max_age=SIGN_IN_LIFETIME, httponly=True, samesite="Lax")
        return response


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)


async def _answer(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPError as error:
        code, message = _REFUSALS.get(error.status, (error.reason.lower().replace(" ", "_"), error.text or ""))
        return error_response(error.status, code, message)
    except web.HTTPException:
        # A redirect.
        raise
    except NotFound as error:
        return error_response(404, "not_found", str(error))
    except InputError as error:
        return error_response(400, "bad_input", str(error))
    except NightdeskError as error:
        return error_response(409, "refused", str(error))
    except Exception:
        log.exception("%s %s failed.", request.method, request.path)
        return error_response(500, "internal", "The hub met an error of its own. Its log has the cause.")


def _adapt(route: Route) -> Callable[[web.Request], Awaitable[web.StreamResponse]]:
    async def handle(request: web.Request) -> web.StreamResponse:
        result = await route.handler(Call(request))
        return result if isinstance(result, web.StreamResponse) else web.json_response(result)

    return handle
