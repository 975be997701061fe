"""Who may use the API: the holder of the server's token, or a browser that followed a sign-in link."""

import hmac
import secrets

from aiohttp import web

from hub.core.clock import Clock
from hub.settings.home import Home
from hub.settings.schema import ServerSettings
from hub.settings.textfiles import read_text
from hub.store.files import write_private

COOKIE = "nightdesk"
KEY_HEADER = "X-Nightdesk-Key"
LINK_LIFETIME = 24 * 3600
SIGN_IN_LIFETIME = 30 * 24 * 3600


def server_token(home: Home, settings: ServerSettings) -> str:
    if settings.token:
        return settings.token.get_secret_value()
    if not (home.token.exists() and read_text(home.token).strip()):
        write_private(home.token, secrets.token_urlsafe(32) + "\n")
    return read_text(home.token).strip()


class Access:
    """A browser holds a cookie and a key. Cookies also go to other ports of the host, where agents run their apps,
    so the cookie is worth nothing without the key, which the page keeps in its own origin's storage."""

    def __init__(self, token: str, clock: Clock) -> None:
        self._token, self._clock = token, clock
        self._codes: dict[str, float] = {}

    def sign(self, purpose: str, subject: str) -> str:
        return hmac.new(_bytes(self._token), _bytes(f"{purpose}\n{subject}"), "sha256").hexdigest()

    def is_signed(self, purpose: str, subject: str, signature: str) -> bool:
        return hmac.compare_digest(_bytes(self.sign(purpose, subject)), _bytes(signature))

    def new_code(self) -> str:
        code = secrets.token_urlsafe(24)
        self._codes[code] = self._clock.monotonic() + LINK_LIFETIME
        return code

    def redeem(self, code: str) -> tuple[str, str] | None:
        """The cookie and the key. A code works once."""
        if self._codes.pop(code, float("-inf")) < self._clock.monotonic():
            return None
        cookie = f"{int(self._clock.now().timestamp()) + SIGN_IN_LIFETIME}.{secrets.token_hex(8)}"
        return cookie, self.sign("browser", cookie)

    def admits(self, request: web.Request) -> bool:
        if token := bearer_token(request):
            return hmac.compare_digest(_bytes(token), _bytes(self._token))
        cookie = request.cookies.get(COOKIE, "")
        if not self.is_signed("browser", cookie, request.headers.get(KEY_HEADER, "")):
            return False
        return int(cookie.partition(".")[0]) > self._clock.now().timestamp()


def bearer_token(request: web.Request) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
