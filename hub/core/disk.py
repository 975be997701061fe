"""Recognises a full disk when a file is written. The database waits for room by itself."""

import errno

DISK_FULL = "The hub's disk is full."


def is_disk_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
