"""List, format and compare settings by their dotted names."""

import json
import re
from collections.abc import Iterator
from typing import get_args

from pydantic.fields import FieldInfo

from tallow.config.models import Settings
from tallow.config.notify import Notify
from tallow.config.values import Table


def known_fields(table: type[Table] = Settings, prefix: str = "") -> dict[str, FieldInfo]:
    """Return every table and setting by its dotted name, each table before what it holds."""
    fields = {}
    for name, field in table.model_fields.items():
        fields[prefix + name] = field
        if inner := table_of(field):
            fields |= known_fields(inner, f"{prefix}{name}.")
    return fields


def table_of(field: FieldInfo) -> type[Table] | None:
    """Return the model of a field that is a table, optional or not."""
    for option in (field.annotation, *get_args(field.annotation)):
        if isinstance(option, type) and issubclass(option, Table):
            return option
    return None


def setting_values(table: Table, prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in table.model_dump().items() if isinstance(table, Notify) else table:
        if type(table).model_fields[name].exclude:  # A run does not keep it, and it holds tokens.
            continue
        if isinstance(value, Table):
            yield from setting_values(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def format_toml(value: object) -> str:
    """Return a value as a person would type it."""
    return re.sub(r"(?<=\d),(?=\d)", "_", format_value(value))


def format_value(value: object) -> str:
    """Return a value much as TOML spells it, on one line, with its thousands marked."""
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


def describe_changes(old: Settings, new: Settings) -> list[str]:
    """Return a line for each changed setting, such as `limits.max_dev_attempts: 2 -> 3`."""
    before, after = dict(setting_values(old)), dict(setting_values(new))
    return [
        f"{name}: changed"
        if name.startswith("notify.")
        else f"{name}: {format_value(before.get(name))} -> {format_value(after.get(name))}"
        for name in before | after
        if before.get(name) != after.get(name)
    ]
