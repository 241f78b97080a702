"""Read the amount that a person gives for a cap, and put on record that a cap was raised."""

import re

from pydantic import ValidationError

from tallow.budget.units import DOLLARS, TOKENS, UNITS, Quantity, Unit, split_unit
from tallow.config.limits import Limits
from tallow.meter.caps import CAPS_BY_SETTING, HARD_CAPS, OWN_DAY_CAPS, Cap
from tallow.store import journal
from tallow.store.database import Store
from tallow.store.journal import EventKind
from tallow.system.errors import RefusedError
from tallow.system.text import one_line

SHELL_HINT = "A shell turns $20 into 0 or nothing, so write 20usd or '$20'."
_WITH_COMMAS = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_MOST_CHARS = 80


def find_cap(name: str) -> Cap:
    if cap := CAPS_BY_SETTING.get(name.removeprefix("limits.")):
        return cap
    names = [*CAPS_BY_SETTING, *(cap.dotted_name for cap in OWN_DAY_CAPS)]
    raise RefusedError(f"{name} is not a cap. They are {', '.join(names)}.")


def read_budget(given: str) -> Quantity:
    """Return the amount of `resume --budget`, where a bare number is tokens."""
    number, unit = _split(given)
    cap = next(cap for cap in HARD_CAPS if cap.unit is (unit or TOKENS))
    if (value := _checked(cap, number)) is None:
        examples = " or ".join(each.example for each in UNITS)
        raise RefusedError(
            f"A budget is a whole number of tokens or an amount with its unit, such as {examples}, "
            f"not {_quoted(given)}.{'' if unit else f' {SHELL_HINT}'}"
        )
    return Quantity(value, cap.unit)


def read_amount(cap: Cap, given: object) -> Quantity:
    """Return the amount for a cap that was named, whose name gives a bare number its unit."""
    number, unit = _split(given)
    value = _checked(cap, number) if unit in (None, cap.unit) else None
    if value is None:
        if cap.unit.most:
            raise RefusedError(
                f"{cap.setting} is a number from 1 to {cap.unit.most}, such as "
                f"{cap.unit.example}, not {_quoted(given)}."
            )
        whole = "" if cap.unit.decimals else "whole "
        raise RefusedError(
            f"{cap.setting} is a {whole}number of {cap.unit.heading.lower()}, 0 or more, "
            f"such as {cap.unit.example}, not {_quoted(given)}."
        )
    if not value and not unit and cap.unit is DOLLARS:
        raise RefusedError(
            f"A bare 0 would lift {cap.setting}. {SHELL_HINT} "
            f"For no limit, write {Quantity(0, cap.unit).typed}."
        )
    return Quantity(value, cap.unit)


def describe_cap(name: str, amount: Quantity) -> str:
    return f"{name} now has {f'a cap of {amount}' if amount.value else 'no cap'}"


def journal_raise(
    store: Store, run_id: str, cap: Cap, amount: Quantity, story_key: str | None = None
) -> None:
    member = "tokens" if cap.unit is TOKENS else cap.unit.name
    fields = {"limit": cap.setting, member: amount.value, "story": story_key}
    words = describe_cap(story_key or cap.setting, amount)
    journal.append(store, run_id, EventKind.BUDGET_RAISED, "cap raised", words, **fields)


def _split(given: object) -> tuple[object, Unit | None]:
    return (
        split_unit(given) if isinstance(given, str) and len(given) <= _MOST_CHARS else (given, None)
    )


def _checked(cap: Cap, number: object) -> float | None:
    """Return the number as the cap's setting would take it, or None if it would not."""
    if cap.unit.decimals and isinstance(number, str):
        if _MAYBE_THOUSANDS.fullmatch(number):
            return None
        number = number.replace(",", "") if _WITH_COMMAS.fullmatch(number) else number
    if number is None:
        return None
    try:
        value: float = getattr(Limits.model_validate({cap.setting: number}), cap.setting)
    except ValidationError:
        return None
    return int(value) if value == int(value) else value


def _quoted(given: object) -> str:
    return one_line(repr(given), _MOST_CHARS)
