"""A price of the user's own."""

from pydantic import Field

from tallow.budget.usage import Rates
from tallow.config.values import Amount, Table, Text


class Price(Table):
    model: Text = Field(
        title="Model", description="Its name, as `tallow usage --by model` shows it."
    )
    input: Amount = Field(title="Input", description="Dollars a million fresh input tokens.")
    output: Amount = Field(title="Output", description="Dollars a million output tokens.")
    cache_read: Amount | None = Field(
        default=None, title="Cache read", description="The same, if not the price of input."
    )
    cache_write: Amount | None = Field(
        default=None, title="Cache write", description="The same, if not the price of input."
    )

    def rates(self) -> Rates:
        read, write = (self.input if p is None else p for p in (self.cache_read, self.cache_write))
        return Rates(self.input, self.output, read, write)
