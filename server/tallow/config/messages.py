"""pydantic's errors in plain words that name the setting."""

from difflib import get_close_matches

from pydantic_core import ErrorDetails

from tallow.config.schema import format_value, known_fields, table_of
from tallow.config.source import Key

_MAX_SHOWN_CHARACTERS = 80
_REQUIREMENTS = {
    "bool_type": "must be true or false, without quotes",
    "string_type": "must be text in quotes",
    "tuple_type": 'must be a list, such as ["one", "two"]',
    "model_type": "must be a table",
    "literal_error": "must be {expected}",
    "greater_than_equal": "must be {ge:g} or more",
    "less_than_equal": "must be at most {le:g}",
    "value_error": "{error}",
}


def explain_error(details: ErrorDetails) -> tuple[Key, str]:
    """The key at fault, and what is wrong with it."""
    key, kind, value = details["loc"], details["type"], details["input"]
    name = ".".join(part for part in key if isinstance(part, str))
    if kind == "extra_forbidden":
        return key, _unknown_key(key, is_table=isinstance(value, dict))

    if kind == "missing":
        return key, f"{name} is missing."
    field = known_fields().get(name)
    if kind == "value_error" and field and table_of(field):
        return key, f"In [{name}], {details['ctx']['error']}."
    if kind == "tuple_type" and field and table_of(field):
        return key, f"Write each as [[{name}]], with double brackets."
    if kind not in _REQUIREMENTS:
        return key, f"{name}: {details['msg']}."
    requirement = _REQUIREMENTS[kind].format_map(details.get("ctx", {})).replace("'", '"')
    subject = f"Each item of {name}" if isinstance(key[-1], int) else name
    return key, f"{subject} {requirement}, not {_shortened(_shown(value))}."


def _unknown_key(key: Key, *, is_table: bool) -> str:
    *parents, written = (part for part in key if isinstance(part, str))
    table = ".".join(parents)
    name = _shortened(format_value(".".join([*parents, written]))[1:-1])
    opening = f"Unknown table [{name}]." if is_table else f"Unknown setting {name}."

    fields = known_fields()
    places = [dotted.rpartition(".") for dotted in fields]
    siblings = [leaf for parent, _, leaf in places if parent == table]
    homes = {leaf: parent for parent, _, leaf in reversed(places)} | dict.fromkeys(siblings, table)
    wanted = written.lower().replace("-", "_")
    nearest = get_close_matches(wanted, homes, n=1)
    if not nearest:
        where = f"[{table}] takes" if table else "The tables are"
        return f"{opening} {where}: {', '.join(siblings)}."

    leaf, home = nearest[0], homes[nearest[0]]
    dotted = f"{home}.{leaf}" if home else leaf
    if table_of(fields[dotted]):
        return f"{opening} Did you mean the table [{dotted}]?"
    if home == table:
        return f"{opening} Did you mean {leaf}?"
    return f"{opening} Did you mean {leaf}, under [{home}]?"


def _shown(value: object) -> str:
    try:
        return format_value(value)
    except ValueError:  # Python refuses to print an integer of thousands of digits.
        return "a number this long"


def _shortened(text: str) -> str:
    return text if len(text) <= _MAX_SHOWN_CHARACTERS else text[:_MAX_SHOWN_CHARACTERS] + "..."
