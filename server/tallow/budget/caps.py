"""How spend compares with a cap. A cap of 0 is no limit."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from tallow.budget.figures import format_usd
from tallow.budget.units import DOLLARS, PERCENT, TOKENS, Quantity, Unit, roomier
from tallow.budget.usage import Dollars, Usage


class Reading(ABC):
    """What was spent, beside the cap that counts it, in any unit. `str` gives it in words."""

    unit: ClassVar[Unit]
    cap: float

    @property
    def resets_at(self) -> float | None:
        """When a provider starts the count again, if one does."""
        return None

    @property
    @abstractmethod
    def counted(self) -> float:
        """What counts toward the cap."""

    @property
    @abstractmethod
    def is_unknown(self) -> bool:
        """Whether an agent worked and none of it can be counted, which must not be shown as 0."""

    @property
    @abstractmethod
    def figure(self) -> str:
        """The spend, for a column that names the unit."""

    @property
    def is_over(self) -> bool:
        """Whether to warn. Spend equal to the cap is still within it."""
        return 0 < self.cap < self.counted

    @property
    def is_reached(self) -> bool:
        """Whether to stop. With spend equal to the cap, nothing more may be spent."""
        return 0 < self.cap <= self.counted

    @property
    def headroom(self) -> float | None:
        """What is left, which is negative when over and None with no limit."""
        return round(self.cap - self.counted, 6) if self.cap else None

    @property
    def roomier(self) -> Quantity:
        """A round cap at least twice the spend."""
        return Quantity(roomier(max(self.counted, self.cap), self.unit), self.unit)


@dataclass(frozen=True)
class BudgetStatus(Reading):
    """What was spent, beside the token cap that counts it."""

    unit = TOKENS
    usage: Usage
    cache_read_weight: float
    cap: int
    estimated: bool

    @property
    def weighted(self) -> int:
        return self.usage.weighted(self.cache_read_weight)

    @property
    def counted(self) -> int:
        return self.weighted

    @property
    def headroom(self) -> int | None:
        return self.cap - self.weighted if self.cap else None

    @property
    def is_unknown(self) -> bool:
        return self.estimated and not self.usage.raw

    @property
    def figure(self) -> str:
        return "unknown" if self.is_unknown else f"{'~' * self.estimated}{self.weighted:,}"

    def as_json(self) -> dict[str, int]:
        usage = self.usage
        return {
            "input": usage.input,
            "output": usage.output,
            "cache_read": usage.cache_read,
            "cache_write": usage.cache_write,
            "raw": usage.raw,
            "weighted": self.weighted,
        }

    def __str__(self) -> str:
        cap = f" of {self.cap:,}" if self.cap else ""
        if self.is_unknown:
            return f"an unknown number{cap or ' of'} weighted tokens (no usage was reported)"
        estimate = ", partly estimated" if self.estimated else ""
        return f"{self.weighted:,}{cap} weighted tokens ({self.usage.raw:,} raw{estimate})"


@dataclass(frozen=True)
class DollarStatus(Reading):
    """What was spent at list prices, beside the dollar cap that counts it."""

    unit = DOLLARS
    dollars: Dollars
    cap: float = 0

    @property
    def counted(self) -> float:
        return self.dollars.usd or 0

    @property
    def is_unknown(self) -> bool:
        return self.dollars.usd is None

    @property
    def figure(self) -> str:
        return str(self.dollars)

    def __str__(self) -> str:
        if self.is_unknown:
            return f"unpriced, with a cap of {format_usd(self.cap)}" if self.cap else "unpriced"
        cap = f" of {format_usd(self.cap)}" if self.cap else ""
        return f"{self.dollars}{cap} at list prices"


@dataclass(frozen=True)
class WindowStatus(Reading):
    """How much of a subscription's window is used, by anyone, beside the cap on it."""

    unit = PERCENT
    percent: float | None
    cap: float
    ends_at: float | None = None
    window: str = ""
    """The words for whose window it is, and when it resets."""

    @property
    def counted(self) -> float:
        return self.percent or 0

    @property
    def is_unknown(self) -> bool:
        return self.percent is None

    @property
    def resets_at(self) -> float | None:
        return self.ends_at

    @property
    def figure(self) -> str:
        return "unknown" if self.is_unknown else PERCENT.figure(self.counted)

    @property
    def headroom(self) -> float | None:
        return None if self.is_unknown else super().headroom

    @property
    def roomier(self) -> Quantity:
        """A round cap at least ten points higher. Only no limit makes room in a full window."""
        higher = min(math.ceil(max(self.counted, self.cap) / 10) * 10 + 10, 100)
        return Quantity(higher if higher > self.counted else 0, PERCENT)

    def __str__(self) -> str:
        cap = f" (cap {PERCENT.figure(self.cap)})" if self.cap else ""
        return f"{self.figure}{cap}" if self.is_unknown else f"{self.figure}{cap} of {self.window}"


def is_higher(cap: float, than: float) -> bool:
    return than != 0 and (cap == 0 or cap > than)
