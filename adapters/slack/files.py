"""Fetches the files that people share."""

from slack_sdk.web.async_client import AsyncWebClient
from yarl import URL

from adapters.slack.errors import translate_errors
from adapters.slack.inbound import file_url
from adapters.toolkit.downloads import FileGone, check_size, fetch
from hub.api import Attachment, MessageGone, Undeliverable

_OWN_DOMAINS = (".slack.com", ".slack-gov.com")


async def download(client: AsyncWebClient, attachment: Attachment, max_bytes: int) -> bytes:
    check_size(attachment, max_bytes)
    file_id, _, url = attachment.reference.partition(" ")
    url = url or await _look_up(client, file_id, attachment)
    if not _is_trusted_with_token(url, client.base_url):
        raise Undeliverable(f"{attachment.name} is kept outside Slack, so it is not fetched. Upload the file itself.")
    fetched = await fetch(url, attachment, max_bytes, {"Authorization": f"Bearer {client.token}"})
    if attachment.size is None:
        is_expected = attachment.media_type == "text/html"
    else:
        is_expected = len(fetched.data) == attachment.size
    if fetched.media_type == "text/html" and not is_expected:
        raise Undeliverable(
            f"Slack gave its login page in place of {attachment.name}. "
            "Give the app the scope files:read, and install it again."
        )
    return fetched.data


async def _look_up(client: AsyncWebClient, file_id: str, attachment: Attachment) -> str:
    """Asks Slack for the file's URL. In a channel shared with another organisation, an event has only the file's id."""
    try:
        with translate_errors():
            url = file_url((await client.files_info(file=file_id)).get("file") or {})
    except MessageGone:
        url = ""
    if not url:
        raise FileGone(attachment)
    return url


def _is_trusted_with_token(url: str, api_url: str) -> bool:
    try:
        target = URL(url)
        api = URL(api_url)
    except ValueError:
        return False
    is_slack = target.scheme == "https" and f".{target.host}".endswith(_OWN_DOMAINS)
    return is_slack or (target.scheme, target.host, target.port) == (api.scheme, api.host, api.port)
