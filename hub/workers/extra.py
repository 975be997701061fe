"""Checks that the optional dependency of the workers is installed."""

from hub.core.extras import require_extra


def require_temporal() -> None:
    require_extra("workers", "temporalio", "Work on other machines")
