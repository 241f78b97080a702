"""The settings as a flat list, read off the models."""

import json
import re
from collections.abc import Iterator
from typing import get_args

from pydantic.fields import FieldInfo

from tallow.config.models import Settings
from tallow.config.values import Table


def known_fields(table: type[Table] = Settings, prefix: str = "") -> dict[str, FieldInfo]:
    """Every table and setting by its dotted name, each table before what it holds."""
    fields = {}
    for name, field in table.model_fields.items():
        fields[prefix + name] = field
        if inner := table_of(field):
            fields |= known_fields(inner, f"{prefix}{name}.")
    return fields


def table_of(field: FieldInfo) -> type[Table] | None:
    """The model of a field that is a table, optional or not."""
    for option in (field.annotation, *get_args(field.annotation)):
        if isinstance(option, type) and issubclass(option, Table):
            return option
    return None


def setting_values(table: Table, prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in table:
        if isinstance(value, Table):
            yield from setting_values(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def format_toml(value: object) -> str:
    """A value as a person would type it."""
    return re.sub(r"(?<=\d),(?=\d)", "_", format_value(value))


def format_value(value: object) -> str:
    """A value much as TOML spells it, on one line, with its thousands marked."""
    match value:
        case None:
            return "not set"
        case bool() | str():
            return json.dumps(value, ensure_ascii=False)
        case int() | float():
            return f"{value:,}".removesuffix(".0")
        case list() | tuple():
            return f"[{', '.join(map(format_value, value))}]"
        case dict():
            return "a table"
    return str(value)
