"""The names under which a browser may reach the hub, and the pages that may call it."""

import ipaddress
import socket

from aiohttp import web
from yarl import URL

from hub.settings.schema import ServerSettings


class AllowedOrigins:
    """Checks a browser's Host and Origin headers, against DNS rebinding and requests from other sites."""

    def __init__(self, settings: ServerSettings) -> None:
        self._public = _parsed(settings.public_url or "")
        machine = socket.gethostname().lower()
        self._names = {"localhost", machine, f"{machine}.local", settings.host.lower(), self._public.host} - {None}

    def objection(self, request: web.Request) -> str:
        """Returns why the request is refused, or an empty text if it is not.

        Any IP address is accepted as the host: another site can point a name of its own at this machine, but not an
        address.
        """
        asked = _parsed(f"http://{request.host}")
        if not (asked.host in self._names or _is_address(asked.host or "")):
            return "The hub does not know this host name. Set `public_url` under [server] to the address that you use."
        if (given := request.headers.get("Origin")) is None:
            return ""
        origin = _parsed(given)
        public = self._public
        is_own = given.partition("://")[2].lower() == request.host.lower()
        is_public = public.host and (origin.scheme, origin.host, origin.port) == (
            public.scheme,
            public.host,
            public.port,
        )
        if is_own or is_public:
            return ""
        return "The request comes from another site. Behind a proxy, set `public_url` under [server] to its address."

    def is_encrypted(self, request: web.Request) -> bool:
        is_public = self._public.scheme == "https" and _parsed(f"http://{request.host}").host == self._public.host
        return is_public or request.headers.get("X-Forwarded-Proto") == "https"


def _parsed(url: str) -> URL:
    try:
        parsed = URL(url)
        return parsed if parsed.host else URL()
    except ValueError:
        return URL()


def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True
