"""Lists every table of the hub, whichever package defines it, and describes its columns.

Tortoise's public `describe()` gives plain data and not the field objects, so this file reads the private `_meta`.
"""

from collections.abc import Mapping
from typing import Any

from tortoise import Model, Tortoise
from tortoise.fields import Field


def all_models() -> list[type[Model]]:
    """Returns the model of every table. The database must be open."""
    assert Tortoise.apps
    return list(Tortoise.apps.get_models_iterable())


def table_name(model: type[Model]) -> str:
    return model._meta.db_table


def primary_key_name(model: type[Model]) -> str:
    return model._meta.pk_attr


def fields_by_name(model: type[Model]) -> Mapping[str, Field[Any]]:
    return model._meta.fields_map
