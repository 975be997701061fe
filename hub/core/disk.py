"""A full disk, where it meets files. The database waits for room by itself."""

import errno

DISK_FULL = "The hub's disk is full."


def is_disk_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
