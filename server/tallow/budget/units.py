"""The units that caps count in: how a figure of each is shown, typed and read."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from tallow.budget.figures import format_usd, short_count


@dataclass(frozen=True)
class Unit:
    name: str
    """Its name in JSON."""
    heading: str
    example: str
    """An amount as it is typed in a shell."""
    figure: Callable[[float], str]
    """A figure in a column that names the unit."""
    short: Callable[[float], str]
    """A figure on a button."""
    phrase: Callable[[float], str]
    """A figure in a sentence."""
    marks: str = ""
    """A pattern for what stands before or after a number of this unit. Tokens have none."""
    suffix: str = ""
    """The mark that no shell alters."""
    decimals: int = 0
    """The decimal places of a cap that Tallow suggests."""
    most: int | None = None
    """The highest cap that makes sense, if there is one."""


class Quantity(NamedTuple):
    value: float
    unit: Unit

    def __str__(self) -> str:
        return self.unit.phrase(self.value)

    @property
    def typed(self) -> str:
        """Return it as it can be typed in any shell, with no quotes."""
        return f"{self.value:f}".rstrip("0").rstrip(".") + self.unit.suffix


def split_unit(text: str) -> tuple[str, Unit | None]:
    """Return the text of the number, and the unit that it is marked with, if any."""
    for unit in UNITS:
        marks = rf"^\s*(?:{unit.marks})\s*|(?:{unit.marks})\s*$"
        if unit.marks and (number := re.sub(marks, "", text, count=1, flags=re.IGNORECASE)) != text:
            return number.strip(), unit
    return text, None


def roomier(amount: float, unit: Unit) -> float:
    """Return a round cap at least twice the amount, so that the cap is not met again at once."""
    steps = round_up(max(math.ceil(round(2 * amount * 10**unit.decimals, 6)), 2))
    whole, fraction = divmod(steps, 10**unit.decimals)
    return float(steps / 10**unit.decimals) if fraction else int(whole)


def round_up(number: int) -> int:
    """Return the number rounded up to two significant digits."""
    step: int = 10 ** max(len(str(number)) - 2, 0)
    return -(-number // step) * step


def _signed_usd(usd: float) -> str:
    return "-" * (usd <= -0.005) + format_usd(usd if usd > 0 else abs(round(usd, 2)))


def _percent(percent: float) -> str:
    return f"{round(percent, 1):g}%"


TOKENS = Unit(
    "weighted_tokens",
    "Weighted tokens",
    "500000",
    figure="{:,.0f}".format,
    short=short_count,
    phrase="{:,.0f} weighted tokens".format,
)
DOLLARS = Unit(
    "usd",
    "Dollars",
    "20usd",
    figure=_signed_usd,
    short=lambda usd: format_usd(usd).removesuffix(".00"),
    phrase=format_usd,
    marks=r"(?:us)?\$|usd|dollars?",
    suffix="usd",
    decimals=2,
)
PERCENT = Unit(
    "percent",
    "Percent used",
    "80%",
    figure=_percent,
    short=_percent,
    phrase=_percent,
    marks="%|percent",
    suffix="%",
    decimals=1,
    most=100,
)
UNITS = (TOKENS, DOLLARS, PERCENT)
