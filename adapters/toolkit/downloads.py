"""Downloads of a bounded size."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from http import HTTPStatus

import aiohttp

from hub.api import Attachment, ChannelError, Undeliverable, proxy_for

_TIMEOUT = aiohttp.ClientTimeout(total=600, connect=30, sock_read=60)
_RETRYABLE_STATUSES = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


class FileGone(Undeliverable):
    """The file was deleted, or the bot may not read it."""

    def __init__(self, attachment: Attachment) -> None:
        super().__init__(f"{attachment.name} was deleted, or the bot may not read it. Send it again.")


class TooLarge(Undeliverable):
    """The file is larger than the limit on downloads."""

    def __init__(self, attachment: Attachment, max_bytes: int) -> None:
        limit = f"{max_bytes / 2**20:.0f} MiB" if max_bytes >= 2**20 else f"{max_bytes:,} bytes"
        super().__init__(f"{attachment.name} is larger than the limit of {limit}. Send a smaller file.")


@dataclass(frozen=True, slots=True)
class DownloadedFile:
    """Holds a downloaded file's content and the media type that the server gave."""

    media_type: str
    data: bytes = field(repr=False)


def check_size(attachment: Attachment, max_bytes: int) -> None:
    """Refuses a file that is already known to be too large, which saves the calls to fetch it."""
    if (attachment.size or 0) > max_bytes:
        raise TooLarge(attachment, max_bytes)


async def fetch(
    url: str, attachment: Attachment, max_bytes: int, headers: Mapping[str, str] | None = None
) -> DownloadedFile:
    """Downloads a file of at most `max_bytes`.

    Errors leave out the URL, which may contain a token. aiohttp drops `Authorization` on a redirect to another origin.
    """
    data = bytearray()
    try:
        async with aiohttp.request("GET", url, headers=headers, proxy=proxy_for(url), timeout=_TIMEOUT) as response:
            if response.status >= HTTPStatus.INTERNAL_SERVER_ERROR or response.status in _RETRYABLE_STATUSES:
                raise ChannelError(f"{attachment.name} could not be fetched (HTTP {response.status}). Try again.")
            if response.status != HTTPStatus.OK:
                raise FileGone(attachment)
            async for chunk in response.content.iter_any():
                data += chunk
                if len(data) > max_bytes:
                    raise TooLarge(attachment, max_bytes)
            return DownloadedFile(response.content_type, bytes(data))
    except (aiohttp.ClientError, OSError) as error:
        raise ChannelError(
            f"{attachment.name} could not be fetched ({type(error).__name__}). Check the network."
        ) from None
