"""What a session is given, and what comes of it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Protocol

from tallow.budget.usage import Request, Usage
from tallow.budget.windows import WindowUse


class AgentSettings(Protocol):
    """The settings under [agent] in tallow.toml."""

    @property
    def name(self) -> str: ...
    @property
    def command(self) -> tuple[str, ...]: ...
    @property
    def model(self) -> str | None: ...
    @property
    def sandbox(self) -> bool: ...
    @property
    def args(self) -> tuple[str, ...]: ...


@dataclass(frozen=True)
class OneShot:
    """A request for a plain completion, with no tools, project files or transcript."""

    system: str
    needs_windows: bool = False
    """Whether a subscription's windows must be read, even if that takes a transcript."""


@dataclass(frozen=True)
class Seclusion:
    """A request to keep the agent from folders, the network and the user's own memory."""

    hidden: tuple[Path, ...]
    shown: tuple[Path, ...]
    """The folders inside the hidden ones that it needs to read."""


@dataclass(frozen=True)
class SessionSpec:
    id: str
    """A UUID, chosen before the agent starts, so that its logs can be found after a crash."""
    agent: AgentSettings
    workdir: Path
    folder: Path
    """The folder for the prompt, the agent's output and whatever a recount or a resume needs."""
    prompt: str
    resume: bool = False
    """Carry on the conversation that an earlier launch with this id and folder began."""
    timeout_seconds: float = 0
    grace_seconds: float = 0
    stall_seconds: float = 0
    """End the session when its output and logs have been still for this long. 0 is off."""
    max_repeated_failures: int = 0
    """End the session when the same tool call has failed this many times in a row. 0 is off."""
    held_locks: tuple[int, ...] = ()
    """Descriptors that the guard keeps open until the agent's whole tree is gone."""
    environment: Mapping[str, str] = field(default_factory=dict)
    """Variables that the agent gets on top of our own."""
    one_shot: OneShot | None = None
    seclusion: Seclusion | None = None

    @property
    def whole_environment(self) -> dict[str, str]:
        return {**os.environ, **self.environment}

    @property
    def whole_prompt(self) -> str:
        """Return the prompt after the system prompt, for an agent that takes only one text."""
        system = self.one_shot.system.rstrip() if self.one_shot else ""
        return f"{system}\n\n{self.prompt}" if system else self.prompt


class Order(StrEnum):
    CONTINUE = "continue"
    WRAP_UP = "wrap-up"
    """Ask the agent to finish, and end it as over budget when the grace has passed."""
    STOP = "stop"


class Supervisor(Protocol):
    def record(self, requests: Sequence[Request]) -> None:
        """Store these requests. Seeing a request again is harmless."""

    def order(self) -> Order:
        """Return what the session should do. It is asked very often, so it has to be cheap."""

    def needs_usage(self) -> bool:
        """Return whether an agent that works without giving its usage has to be ended."""

    def note_uncounted(self, *, was_ended: bool) -> None:
        """Take note that the agent worked and gave no usage. It may be told many times."""

    def note_windows(self, uses: Sequence[WindowUse], /) -> None:
        """Take note of what the agent said of its subscription."""

    def check_windows(self) -> None:
        """Take note that the agent has reported its windows by now, if it ever will."""

    def note_unlogged(self, usage: Usage, /) -> None:
        """Take note that this much, already recorded, was only in the agent's closing totals."""


class Outcome(StrEnum):
    COMPLETED = "completed"
    FAILED = "failed"
    TIMED_OUT = "timed_out"
    OVER_BUDGET = "over_budget"
    STOPPED = "stopped"
    REFUSED = "refused"
    """The model declined the task on grounds of safety, and would decline it again."""
    UNAVAILABLE = "unavailable"
    """The story is not at fault: the CLI, its sandbox, its key or its provider does not work."""


@dataclass(frozen=True)
class SessionResult:
    outcome: Outcome
    reply: str = ""
    """The agent's last message."""
    cause: str = ""
    """Why the session did not complete, and what a person can do about it."""
    resets_at: float | None = None
    """When the provider's usage limit lifts, if it said. The cause says so too."""
    at_limit: bool = False
    """The agent is unavailable because of a usage limit or a spent quota."""
    cut_off: bool = False
    """Tallow ended an agent that was at work, so a request in flight may have gone uncounted."""
    temporary: bool = False
    """The agent gave up on a trouble that may be gone in seconds."""
