"""What Tallow needs to know of an agent's hooks, which act in the sessions that a user starts."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tallow.agents import load

MODULE = "tallow.hooks"
"""The module that a hook runs. Users' settings name it, and it tells our hooks from theirs."""
TIMEOUT_SECONDS = 30
NOT_RUNNING = (
    "The Tallow hook failed, so no budget applies here. Run tallow hooks status to see why. "
    "If Tallow is gone, delete its hooks from the settings of this agent."
)

Json = dict[str, Any]


class Hooks(ABC):
    """One agent's hooks. Each calls Tallow with JSON that has `cwd` and `session_id`."""

    next_step = "Sessions that are open now may need a restart."
    """What a person has to do after an installation."""

    @abstractmethod
    def file(self, environment: Mapping[str, str]) -> Path:
        """Return the file, among the user's own settings, that the hooks go in."""

    def folder(self, environment: Mapping[str, str]) -> Path:
        """Return the folder of its settings, which shows that it has been used."""
        return self.file(environment).parent

    @abstractmethod
    def answer(self, call: Json, message: str, *, stop: bool) -> Json | None:
        """Return what the hook prints to have the message shown, and the agent stopped."""

    def reasons_to_skip(self, environment: Mapping[str, str], folder: Path) -> Iterator[str]:
        """Yield what in its settings keeps it from running the hooks in this folder."""
        yield from ()


class CommandHooks(Hooks):
    """Hooks that are shell commands in a JSON file, listed under `hooks` by event."""

    prompt_event: str
    later_events: Sequence[str]
    options: Mapping[str, object] = {"timeout": TIMEOUT_SECONDS}
    """What each hook has beside its command."""
    allows_comments = False
    status_line_key = ""
    """The setting that holds the command of its status line, if it has one."""


class PluginHooks(Hooks):
    """Hooks that are a program in a file of their own."""

    @abstractmethod
    def source(self, command: str) -> str:
        """Return a plugin that asks this shell command."""


def hooks_of(agent: str) -> Hooks:
    found: Hooks = load(agent, "hooks").HOOKS
    return found


def stop_or_tell(message: str, *, stop: bool) -> Json:
    """Return the answer that all agents with command hooks understand."""
    return {"continue": False, "stopReason": message} if stop else {"systemMessage": message}
