"""Sets up the hub's log, with secrets masked in whatever any library writes to it."""

import logging
import os
from logging.handlers import RotatingFileHandler

from hub.core.errors import NightdeskError
from hub.core.redaction import Redactor
from hub.settings.home import Home

_FILE_BYTES = 10_000_000
_OLD_FILES = 5


class MaskingFormatter(logging.Formatter):
    """Formats a log record, and masks the secrets in the result."""

    def __init__(self, redactor: Redactor, layout: str, time_layout: str | None = None) -> None:
        super().__init__(layout, time_layout)
        self._redactor = redactor

    def format(self, record: logging.LogRecord) -> str:
        return self._redactor.mask(super().format(record))


def start_logging(home: Home, redactor: Redactor) -> None:
    """Sends the log to a rotating file in the home, and to standard error."""
    try:
        home.log.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file = RotatingFileHandler(
            home.log, maxBytes=_FILE_BYTES, backupCount=_OLD_FILES, encoding="utf-8", errors="replace"
        )
    except OSError as error:
        raise NightdeskError(f"{home.log} cannot be written ({error.strerror}). Check its folder's owner.") from None
    file.setFormatter(MaskingFormatter(redactor, "%(asctime)s %(levelname)s %(name)s: %(message)s"))
    console = logging.StreamHandler()
    console.setFormatter(MaskingFormatter(redactor, "%(asctime)s %(message)s", "%H:%M:%S"))
    logging.basicConfig(level=logging.WARNING, handlers=[file, console], force=True)
    logging.captureWarnings(True)
    # A record that cannot be written would otherwise be printed with its arguments unmasked.
    logging.raiseExceptions = False
    for package in ("hub", "adapters"):
        logging.getLogger(package).setLevel(logging.DEBUG if os.environ.get("NIGHTDESK_DEBUG") else logging.INFO)
