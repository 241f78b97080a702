"""The [agent] table: who does each stage of the work."""

from typing import Literal, Self, get_args

from pydantic import Field, StrictBool, model_validator

from tallow.agents import DEFAULT_NAME, AgentName, profile
from tallow.config.values import (
    Argument,
    Table,
    Text,
)

Stage = Literal["plan", "develop", "repair", "review", "triage"]


class Agent(Table):
    name: AgentName = Field(
        default=DEFAULT_NAME,
        title="Agent",
        description='The coding agent. "command" runs a program of your own.',
    )
    command: tuple[Argument, ...] = Field(
        default=(),
        title="Command",
        description='The program and its arguments. Required for the "command" agent; for another '
        "it replaces the program found on PATH.",
    )
    model: Text | None = Field(
        default=None,
        title="Model",
        description="The model to ask for. Left out, the agent chooses.",
    )
    sandbox: StrictBool = Field(
        default=True,
        title="Sandbox",
        description="Confine the agent's shell to the project. With false it can do whatever you "
        'can. A "command" agent is your own program, and is never confined.',
    )
    args: tuple[Argument, ...] = Field(
        default=(),
        title="Extra arguments",
        description="Arguments added to the agent's command line.",
    )

    @model_validator(mode="after")
    def _command_agent_has_a_command(self) -> Self:
        if not self.command and profile(self.name).is_users_program:
            raise ValueError('name = "command" needs command = ["program", "argument"]')
        return self


class AgentOverride(Table):
    name: AgentName | None = Field(
        default=None,
        title="Agent",
        description="Another agent takes only `sandbox` from [agent]; the same takes everything.",
    )
    command: tuple[Argument, ...] | None = Field(
        default=None, title="Command", description="As under [agent]."
    )
    model: Text | None = Field(default=None, title="Model", description="As under [agent].")
    sandbox: StrictBool | None = Field(
        default=None, title="Sandbox", description="As under [agent]."
    )
    args: tuple[Argument, ...] | None = Field(
        default=None, title="Extra arguments", description="As under [agent]."
    )


class Agents(Agent):
    repair: AgentOverride = Field(
        default=AgentOverride(),
        title="Repairer",
        description="Who repairs work that failed a check, a hook or a review, if not the same.",
    )
    review: AgentOverride = Field(
        default=AgentOverride(), title="Reviewer", description="Who reviews, if not the same."
    )
    triage: AgentOverride = Field(
        default=AgentOverride(),
        title="Triage",
        description="Who sorts deferred work in a sweep, if not the same.",
    )

    fallback: AgentOverride = Field(
        default=AgentOverride(),
        title="Fallback",
        description="Who takes over while an agent is at its provider's usage limit.",
    )

    def for_stage(self, stage: Stage) -> Agent:
        overrides = {"repair": self.repair, "review": self.review, "triage": self.triage}
        return self._overridden(overrides.get(stage, AgentOverride()))

    def for_fallback(self) -> Agent | None:
        return None if self.fallback == AgentOverride() else self._overridden(self.fallback)

    def _overridden(self, override: AgentOverride) -> Agent:
        inherited = set(Agent.model_fields) if override.name in (None, self.name) else {"sandbox"}
        values = self.model_dump(include=inherited) | override.model_dump(exclude_none=True)
        return Agent.model_construct(**values)

    @model_validator(mode="after")
    def _each_command_agent_has_a_command(self) -> Self:
        agents = {stage: self.for_stage(stage) for stage in get_args(Stage)}
        for table, agent in (agents | {"fallback": self.for_fallback()}).items():
            if agent and not agent.command and profile(agent.name).is_users_program:
                raise ValueError(f'name = "command" under [agent.{table}] needs a command')
        return self
