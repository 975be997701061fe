"""Column types of our own. Migrations import them from here."""

from typing import Any

from tortoise.fields import Field

from hub.core.address import Address


class AddressField(Field[Address]):
    SQL_TYPE = "TEXT"
    field_type = Address

    def to_db_value(self, value: Any, instance: Any) -> str | None:
        return None if value is None else str(value)

    def to_python_value(self, value: Any) -> Address | None:
        return Address.parse(value) if isinstance(value, str) else value
