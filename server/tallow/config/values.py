"""The kinds of value that settings take."""

import math
import re
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Annotated, Literal, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationInfo,
    field_validator,
)

MAX_COUNT = 10**15
_WITH_COMMAS = re.compile(r"\d{1,3}(?:,\d{3})+")
MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.000")


def _whole_number(value: object) -> int:
    if isinstance(value, str) and _WITH_COMMAS.fullmatch(value):
        value = value.replace(",", "")
    elif isinstance(value, str) and MAYBE_THOUSANDS.fullmatch(value):
        raise ValueError("must have no point, which could mean thousands: write 500 or 500_000")
    if isinstance(value, int | float | str) and not isinstance(value, bool):
        try:
            number = Decimal(value)
        except InvalidOperation:
            number = Decimal("NaN")
        if number.is_finite() and number > MAX_COUNT:
            raise ValueError(f"must be at most {MAX_COUNT:,}")
        if number.is_finite() and number >= 0 and number == int(number):
            return int(number)
    raise ValueError("must be a whole number, 0 or more")


def _amount(value: object) -> float:
    if isinstance(value, int | float | str) and not isinstance(value, bool):
        try:
            number = float(value)
        except (ValueError, OverflowError):
            number = math.nan
        if 0 <= number <= MAX_COUNT:
            return number
    raise ValueError("must be a number, 0 or more")


def _percent(value: object) -> float:
    number = value.strip().removesuffix("%") if isinstance(value, str) else value
    with suppress(ValueError):
        percent = 0 if value is None else _amount(number)
        if percent == 0 or 1 <= percent <= 100:
            return percent
    raise ValueError("must be a percentage from 1 to 100, such as 60, or 0 for no limit")


def _argument(value: str) -> str:
    if "\0" in value:
        raise ValueError("must be text without a NUL character")
    return value


def _text(value: str) -> str:
    if not value.strip():
        raise ValueError("must be some text")
    return value


def _commit_subject(value: str) -> str:
    if "\n" in value or set(re.findall(r"\{\s*\w*\s*\}", value)) - {"{key}", "{title}"}:
        raise ValueError("must be one line, with only {key} and {title} to fill in")
    return value


def _branch_name(value: str) -> str:
    if re.search(r"[{}]", value.replace("{date}", "")):
        raise ValueError("must have only {date} to fill in")
    return value.strip()


Count = Annotated[int, BeforeValidator(_whole_number)]
Cap = Annotated[int, BeforeValidator(lambda value: 0 if value is None else _whole_number(value))]
Amount = Annotated[float, BeforeValidator(_amount)]
DollarCap = Annotated[float, BeforeValidator(lambda value: 0 if value is None else _amount(value))]
PercentCap = Annotated[float, BeforeValidator(_percent)]
Argument = Annotated[str, AfterValidator(_argument)]
Text = Annotated[Argument, AfterValidator(_text)]
CommitSubject = Annotated[Text, AfterValidator(_commit_subject)]
BranchName = Annotated[Text, AfterValidator(_branch_name)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @field_validator("*", mode="before")
    @classmethod
    def _choices_in_any_letter_case(cls, value: object, info: ValidationInfo) -> object:
        annotation = cls.model_fields[str(info.field_name)].annotation
        is_choice = Literal in map(get_origin, (annotation, *get_args(annotation)))
        return value.strip().lower() if is_choice and isinstance(value, str) else value
