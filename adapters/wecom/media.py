"""Files: uploaded in chunks over the socket, and downloaded encrypted from a link that lasts five minutes."""

import asyncio
import base64
import hashlib
import mimetypes
from contextlib import suppress
from urllib.parse import unquote

import aiohttp
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from adapters.toolkit.downloads import FileGone, TooLarge, fetch
from adapters.toolkit.rest import Json
from adapters.wecom.connection import WeComConnection
from hub.api import Attachment, Undeliverable, Upload, proxy_for

MAX_FILE_BYTES = 20 * 2**20
_MAX_IMAGE_BYTES = 10 * 2**20
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif")
_CHUNK_BYTES = 512 * 2**10
_PADDED_TO = 32
"""WeCom pads a file to a multiple of this many bytes, which is twice the cipher's block size."""
_NAME_LOOKUP_TIMEOUT = aiohttp.ClientTimeout(total=3)
_DEFAULT_NAMES = {"image": "image.jpg", "video": "video.mp4", "file": "file"}
KINDS = tuple(_DEFAULT_NAMES)


async def upload(connection: WeComConnection, file: Upload) -> Json:
    """Uploads the file, and returns the body of a message that shows it. A refused image goes as a file."""
    if file.media_type in _IMAGE_TYPES and len(file.data) <= _MAX_IMAGE_BYTES:
        with suppress(Undeliverable):
            return await _upload_as("image", connection, file)
    return await _upload_as("file", connection, file)


async def _upload_as(kind: str, connection: WeComConnection, file: Upload) -> Json:
    starts = range(0, len(file.data), _CHUNK_BYTES)
    digest = await asyncio.to_thread(hashlib.md5, file.data, usedforsecurity=False)
    description = {"type": kind, "filename": file.name, "total_size": len(file.data), "total_chunks": len(starts)}
    started = await connection.call("aibot_upload_media_init", description | {"md5": digest.hexdigest()})
    session = {"upload_id": started["body"]["upload_id"]}
    for index, start in enumerate(starts):
        chunk = base64.b64encode(file.data[start : start + _CHUNK_BYTES]).decode()
        await connection.call("aibot_upload_media_chunk", session | {"chunk_index": index, "base64_data": chunk})
    finished = await connection.call("aibot_upload_media_finish", session)
    return {"msgtype": kind, kind: {"media_id": finished["body"]["media_id"]}}


async def describe(kind: str, media: Json) -> Attachment:
    """Builds the attachment. A callback does not name its file, so the name is read from the download's headers."""
    url = media["url"]
    name = _DEFAULT_NAMES[kind]
    with suppress(aiohttp.ClientError, OSError):
        async with aiohttp.request("GET", url, proxy=proxy_for(url), timeout=_NAME_LOOKUP_TIMEOUT) as response:
            name = unquote((response.content_disposition and response.content_disposition.filename) or name)
    media_type = mimetypes.guess_type(name)[0] or mimetypes.guess_type(_DEFAULT_NAMES[kind])[0]
    return Attachment(name, f"{media.get('aeskey', '')} {url}", media_type or "application/octet-stream")


async def download(attachment: Attachment, max_bytes: int) -> bytes:
    key, _, url = attachment.reference.partition(" ")
    try:
        data = (await fetch(url, attachment, max_bytes + _PADDED_TO)).data
        data = await asyncio.to_thread(_decrypt, data, key) if key else data
    except FileGone:
        raise Undeliverable(f"WeCom keeps {attachment.name} for only five minutes. Send it again.") from None
    except TooLarge:
        raise TooLarge(attachment, max_bytes) from None
    except ValueError:
        raise Undeliverable(f"{attachment.name} could not be decrypted. Send it again.") from None
    if len(data) > max_bytes:
        raise TooLarge(attachment, max_bytes)
    return data


def _decrypt(data: bytes, encoded_key: str) -> bytes:
    key = base64.b64decode(encoded_key + "=" * (-len(encoded_key) % 4))
    cipher = Cipher(algorithms.AES(key), modes.CBC(key[:16])).decryptor()
    padded = cipher.update(data) + cipher.finalize()
    count = padded[-1] if padded else 0
    if not 1 <= count <= _PADDED_TO or not padded.endswith(bytes([count]) * count):
        raise ValueError("The padding is wrong.")
    return padded[:-count]
