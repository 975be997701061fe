"""The optional dependency."""

from importlib.util import find_spec

from hub.core.errors import NightdeskError


def require_temporal() -> None:
    if not find_spec("temporalio"):
        raise NightdeskError(
            "Workers need Temporal's SDK, which is not installed. In Nightdesk's folder and environment, run "
            "`pip install '.[workers]'`."
        )
