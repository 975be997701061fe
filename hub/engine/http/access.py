"""Who may use the API: the holder of the server's token, or a browser that followed a sign-in link."""

import hmac
import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from aiohttp import web

from hub.core.clock import Clock
from hub.engine.http.viewer import Viewer
from hub.settings.home import Home
from hub.settings.schema import ServerSettings
from hub.settings.textfiles import read_text
from hub.store.files import write_private

KEY_HEADER = "X-Nightdesk-Key"
LINK_LIFETIME = 24 * 3600
SIGN_IN_LIFETIME = 30 * 24 * 3600


def server_token(home: Home, settings: ServerSettings) -> str:
    """Returns the token from the settings, or else the one in the home, which is made on first use."""
    if settings.token:
        return settings.token.get_secret_value()
    if not (home.token.exists() and read_text(home.token).strip()):
        write_private(home.token, secrets.token_urlsafe(32) + "\n")
    return read_text(home.token).strip()


@dataclass(frozen=True, slots=True)
class _Invitation:
    viewer: Viewer
    expiry: float
    needs_click: bool


class MemberDirectory(Protocol):
    """Says who, beside the operator, may be signed in."""

    async def membership_of(self, viewer: Viewer) -> str | None:
        """Returns the id that a new sign-in carries, or None if the viewer is not allowed."""

    async def signed_in(self, viewer: Viewer, membership: str) -> Viewer | None:
        """Returns the member with their present role, or None once that membership has ended."""


class Authenticator:
    """Identifies the callers of the API, and issues sign-in codes.

    A browser holds a cookie and a key. Cookies also go to other ports of the host, where agents run their apps, so the
    cookie is worth nothing without the key, which the page keeps in its own origin's storage.
    """

    def __init__(self, token: str, clock: Clock, directories: Sequence[MemberDirectory] = ()) -> None:
        self._directories = directories
        self._token = token
        self._clock = clock
        self.cookie_name = f"nightdesk-{self.sign('cookie name', '')[:8]}"
        """Each hub has its own, so that signing in to another hub on this host, such as the demo, signs nobody out."""
        self._codes: dict[str, _Invitation] = {}

    def sign(self, purpose: str, subject: str) -> str:
        return hmac.new(_bytes(self._token), _bytes(f"{purpose}\n{subject}"), "sha256").hexdigest()

    def is_signed(self, purpose: str, subject: str, signature: str) -> bool:
        return hmac.compare_digest(_bytes(self.sign(purpose, subject)), _bytes(signature))

    def new_code(self, viewer: Viewer, needs_click: bool) -> str:
        """Returns a code that signs the viewer in once. With `needs_click`, merely opening its link does not."""
        now = self._clock.monotonic()
        self._codes = {code: each for code, each in self._codes.items() if each.expiry > now}
        code = secrets.token_hex(20)
        self._codes[code] = _Invitation(viewer, now + LINK_LIFETIME, needs_click)
        return code

    def revoke_codes(self, account: str) -> None:
        self._codes = {code: each for code, each in self._codes.items() if each.viewer.account != account}

    async def redeem(self, code: str, clicked: bool) -> tuple[str, str] | None:
        """Exchanges a code for a cookie and a key. Returns None if the code is unknown, used or too old."""
        invitation = self._codes.get(code)
        if not invitation or invitation.expiry < self._clock.monotonic():
            return None
        if invitation.needs_click and not clicked:
            return None
        viewer = self._codes.pop(code).viewer
        if not (membership := await self._membership_of(viewer)):
            return None
        who = json.dumps([viewer.channel, viewer.user, viewer.name[:80]]).encode().hex()
        cookie = f"{int(self._clock.now().timestamp()) + SIGN_IN_LIFETIME}.{membership}.{who}"
        return cookie, self.sign("sign-in", cookie)

    async def _membership_of(self, viewer: Viewer) -> str | None:
        """Returns the id that a new sign-in carries. The operator cannot be removed, so any id will do for them."""
        if viewer.is_operator:
            return secrets.token_hex(8)
        for directory in self._directories:
            if membership := await directory.membership_of(viewer):
                return membership
        return None

    async def viewer(self, request: web.Request) -> Viewer | None:
        """Returns who sent the request, by its token or by its cookie and key. Returns None if neither is valid."""
        if token := bearer_token(request):
            return Viewer() if hmac.compare_digest(_bytes(token), _bytes(self._token)) else None
        cookie = request.cookies.get(self.cookie_name, "")
        if not self.is_signed("sign-in", cookie, request.headers.get(KEY_HEADER, "")):
            return None
        expiry, membership, who = cookie.split(".")
        # The upper bound ends a sign-in that was made while the clock was far ahead.
        if not 0 < int(expiry) - self._clock.now().timestamp() <= 2 * SIGN_IN_LIFETIME:
            return None
        viewer = Viewer(*json.loads(bytes.fromhex(who)))
        if viewer.is_operator:
            return viewer
        for directory in self._directories:
            if member := await directory.signed_in(viewer, membership):
                return member
        return None


def bearer_token(request: web.Request) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
