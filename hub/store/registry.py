"""Every table of the hub, whichever package defines it."""

from tortoise import Model, Tortoise


def all_models() -> list[type[Model]]:
    """The database must be open."""
    assert Tortoise.apps
    return list(Tortoise.apps.get_models_iterable())
