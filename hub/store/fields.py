"""Column types of our own. Migrations import them from here."""

import json
from dataclasses import asdict
from typing import Any

from tortoise.fields import Field

from hub.core.address import Address
from hub.core.turns import Asker, Audience, Origin, Role, Trust


class AddressField(Field[Address]):
    SQL_TYPE = "TEXT"
    field_type = Address

    def to_db_value(self, value: Any, instance: Any) -> str | None:
        return None if value is None else str(value)

    def to_python_value(self, value: Any) -> Address | None:
        return Address.parse(value) if isinstance(value, str) else value


class AskerField(Field[Asker]):
    """Fixes who asked for lasting work, and where it answers."""

    SQL_TYPE = "TEXT"
    field_type = Asker

    def to_db_value(self, value: Any, instance: Any) -> str | None:
        return value and json.dumps(asdict(value) | {"address": str(value.address)})

    def to_python_value(self, value: Any) -> Asker | None:
        if not isinstance(value, str):
            asker: Asker | None = value
            return asker
        stored = json.loads(value)
        kinds = {"address": Address.parse, "audience": Audience, "origin": Origin, "trust": Trust, "role": Role}
        return Asker(**stored | {name: kind(stored[name]) for name, kind in kinds.items()})
