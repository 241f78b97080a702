"""The settings as a whole, with the tables that are too small for a module of their own."""

from typing import Literal

from pydantic import Field, StrictBool

from tallow.budget.rates import Rates
from tallow.config.agents import Agent, Agents, Stage
from tallow.config.export import Export
from tallow.config.limits import Limits
from tallow.config.night import Night
from tallow.config.notify import Notify
from tallow.config.stories import Stories
from tallow.config.trials import Trials
from tallow.config.values import (
    Amount,
    Cap,
    DollarCap,
    Table,
    Text,
)


class Prompts(Table):
    develop: Text | None = Field(
        default=None,
        title="Develop",
        description="The path in the project of a template for a story's first session.",
    )
    repair: Text | None = Field(
        default=None, title="Repair", description="The same for a repair. Left out, develop's."
    )
    review: Text | None = Field(default=None, title="Review", description="The same for a review.")


class OwnUsage(Table):
    watch: StrictBool = Field(
        default=True,
        title="Watch your own sessions",
        description="While an editor is open, show the agent sessions that you start yourself in "
        "this project, and warn once when one passes max_tokens_per_session.",
    )
    max_tokens_per_day: Cap = Field(
        default=0,
        title="Day budget",
        description="Weighted tokens in your own sessions since local midnight, over all agents. "
        "In tallow.toml it counts that project, in your config.toml everything, and both apply. "
        "The request that reaches it is paid for. 0 is no limit.",
    )
    max_usd_per_day: DollarCap = Field(
        default=0,
        title="Day budget in dollars",
        description="The same at list prices. 0 is no limit.",
    )
    mode: Literal["warn", "stop"] = Field(
        default="warn",
        title="Day budget mode",
        description='Past a day budget, "warn" warns once. "stop" also ends the turn and refuses '
        "new prompts, in the agents that `tallow hooks install` has set up.",
    )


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
        return Rates.filled_in(self.input, self.output, self.cache_read, self.cache_write)


class Settings(Table):
    limits: Limits = Field(default=Limits(), title="Limits", description="Budgets and attempts.")
    stories: Stories = Field(
        default=Stories(), title="Stories", description="The backlog, and what finishes a story."
    )
    agent: Agents = Field(default=Agents(), title="Agent", description="Who does the work.")
    prompts: Prompts = Field(
        default=Prompts(), title="Prompts", description="Files that replace or extend the prompts."
    )
    notify: Notify = Field(
        default=Notify(), title="Notify", description="Who is told when a run ends or needs you."
    )
    night: Night = Field(
        default=Night(), title="Night", description="How a night learns, and what it may edit."
    )
    trials: Trials = Field(
        default=Trials(), title="Trials", description="Past work, done again by the real agent."
    )
    usage: OwnUsage = Field(
        default=OwnUsage(), title="Usage", description="The sessions that you start yourself."
    )
    export: Export = Field(
        default=Export(),
        exclude=True,
        title="Export",
        description="Your team's collector. Only your own config.toml may have this table.",
    )
    prices: tuple[Price, ...] = Field(
        default=(), title="Prices", description="A model's price, in place of its list price."
    )

    def agent_for(self, stage: Stage) -> Agent:
        return self.agent.for_stage(stage)
