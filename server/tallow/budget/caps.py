"""How spend compares with a cap. A cap of 0 is no limit."""

from dataclasses import dataclass

from tallow.budget.usage import Usage


@dataclass(frozen=True)
class BudgetStatus:
    """What was spent, beside the token cap that counts it."""

    usage: Usage
    cache_read_weight: float
    cap: int
    estimated: bool

    @property
    def weighted(self) -> int:
        return self.usage.weighted(self.cache_read_weight)

    @property
    def is_unknown(self) -> bool:
        """Whether an agent worked and none of its usage is known, which must not be shown as 0."""
        return self.estimated and not self.usage.raw

    @property
    def is_over(self) -> bool:
        """Whether to warn. Spend equal to the cap is still within it."""
        return 0 < self.cap < self.weighted

    @property
    def is_reached(self) -> bool:
        """Whether to stop. With spend equal to the cap, nothing more may be spent."""
        return 0 < self.cap <= self.weighted

    @property
    def headroom(self) -> int | None:
        """The weighted tokens left, which is negative when over and None with no limit."""
        return self.cap - self.weighted if self.cap else None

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


def is_higher(cap_tokens: int, than_tokens: int) -> bool:
    return than_tokens != 0 and (cap_tokens == 0 or cap_tokens > than_tokens)


def roomier_cap(budget: BudgetStatus) -> int:
    """Return a round cap at least twice the spend, so that the warning does not come right back."""
    return round_up(2 * max(budget.weighted, budget.cap, 1))


def round_up(tokens: int) -> int:
    """Return the number rounded up to two significant digits."""
    step: int = 10 ** max(len(str(tokens)) - 2, 0)
    return -(-tokens // step) * step
