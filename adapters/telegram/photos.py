"""Which pictures survive being sent as a photo. Any other goes as a document, which Telegram leaves alone."""

from io import BytesIO

from hub.api import Upload

_FORMATS = {"image/png": "PNG", "image/jpeg": "JPEG"}
_MAX_BYTES = 10_000_000
_MAX_RATIO = 20
_MAX_SIDE = 2560
"""Telegram shrinks a larger photo, and a screenshot's text with it."""


def can_send_as_photo(upload: Upload) -> bool:
    if upload.media_type not in _FORMATS or len(upload.data) > _MAX_BYTES:
        return False
    from PIL import Image

    try:
        with Image.open(BytesIO(upload.data), formats=list(_FORMATS.values())) as image:
            short, long = sorted(image.size)
    except (OSError, ValueError, Image.DecompressionBombError):
        return False
    return long <= min(_MAX_SIDE, short * _MAX_RATIO)
