"""Errors whose text is written for a person."""


class NightdeskError(Exception):
    """An error for a person to read. Its text names the cause and what to do, and is shown with no traceback."""


class InputError(NightdeskError):
    """A wrong call or bad input. On the command line it exits with 2."""
