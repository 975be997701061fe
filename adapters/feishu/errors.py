"""Feishu's error codes as the hub's errors, each with its advice."""

from http import HTTPStatus

from adapters.toolkit.rest import RestResponse
from hub.api import ChannelError, RateLimited, Undeliverable

STALE_TOKEN = {99991661, 99991663, 99991664, 99991665}
GONE = {230011, 230110}
TOO_OLD_TO_EDIT = 230031
NO_THREADS = 230071
_RATE_LIMITS = {99991400, 230020, 11232, 11233}
_TEMPORARY = {*STALE_TOKEN, 230049}
"""These may succeed on a retry. 230049 says that a send with the same uuid is still under way."""
_DEFAULT_PAUSE = 5
_ADD_SCOPE = "Give the app that permission in the developer console, and publish a new version."
_ADVICE_BY_CAUSE = {
    230002: "Add the bot to that group.",
    230006: "Add the bot feature to the app, and publish a new version.",
    230013: "Make the app available to that person, and publish a new version.",
    230018: "Ask the group's owner to let the bot post.",
    230027: _ADD_SCOPE,
    230028: "The organisation's data protection rules block this content. Ask its administrator.",
    230035: "Ask the group's owner to let the bot post.",
    232009: "The group was dissolved. Use another chat.",
    99991401: "Add this machine's address to the app's IP allowlist.",
    99991403: "The organisation has used its API calls for the month. Raise its plan, or wait.",
    99991672: _ADD_SCOPE,
    **dict.fromkeys(GONE, "The message was recalled. Ask again in a new one."),
}


class FeishuRefusal(Undeliverable):
    """Feishu understood the call and refused it."""

    def __init__(self, code: int, reason: str) -> None:
        super().__init__(
            f"Feishu refused it ({reason}). {_ADVICE_BY_CAUSE.get(code, 'Look the code up in its documentation.')}"
        )
        self.code = code
        self.reason = reason


def error_of(response: RestResponse, secret: str) -> ChannelError | None:
    body = response.body or {}
    code = body.get("code")
    reason = f"{code}: {str(body.get('msg')).replace(secret, '…')[:300]}"
    if code == 0:
        return None
    if code in _RATE_LIMITS or (response.status == HTTPStatus.TOO_MANY_REQUESTS and code not in _ADVICE_BY_CAUSE):
        return RateLimited(response.retry_after or _DEFAULT_PAUSE)
    if not isinstance(code, int):
        return ChannelError(f"The answer (HTTP {response.status}) is not from Feishu. Check api_url and the network.")
    if code in _TEMPORARY or response.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return ChannelError(f"Feishu failed ({reason}). The hub tries again.")
    return FeishuRefusal(code, reason)
