"""Reads how a hub is put together, as lines for the snapshots."""


def route_rights(hub):
    for route in hub.server.routes:
        yield (
            f"{route.method} {route.full_path} {route.needs or 'operator'}"
            + " guarded" * bool(route.guard)
            + " audited" * route.audited
        )


def turn_wrappers(hub):
    return [_owner(wrapper) for wrapper in hub.turn_extensions.wrappers]


def prompt_sources(hub):
    return [_owner(source) for source in hub.turn_extensions.context]


def _owner(function):
    """The package that the function belongs to."""
    parts = function.__module__.split(".")
    return ".".join(parts[: 3 if parts[1] in ("engine", "features") else 2])
