"""The registry of coding agents. Each has a folder here that holds all that is known of it.

| Module         | Provides                | For                                     |
|----------------|-------------------------|-----------------------------------------|
| `__init__`     | `PROFILE`, a `Profile`  | Settings, nights and `init`             |
| `launch`       | `ADAPTER`, an `Adapter` | Running a session                       |
| `activity`     | `narrate`               | Showing a person what a session did     |
| `usage`        | `LOGS`, an `AgentLogs`  | Counting the user's own sessions        |
| `glance`       | `glance`, if it has one | Hooks, which cannot wait for `usage`    |
| `conversation` | `logs` and `read`       | Mining the user's own sessions at night |
| `hooks`        | `HOOKS`, a `Hooks`      | Stopping the user's own sessions        |

A module is imported only when it is asked for, so that start-up does not grow with each agent.
"""

from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Literal, get_args

AgentName = Literal[
    "claude",
    "codex",
    "opencode",
    "gemini",
    "copilot",
    "pi",
    "command",
]
NAMES: tuple[AgentName, ...] = get_args(AgentName)
DEFAULT_NAME = NAMES[0]

SHARED_MEMORY_FILE = "AGENTS.md"
SHARED_SKILL_FOLDER = ".agents/skills"


class Profile:
    """The facts about an agent that are needed without running it or reading its logs."""

    name: str
    title: str
    npm_package = ""
    tried_versions: Sequence[str] = ()
    """The versions that the end-to-end tests run, the newest last."""
    reply_pattern = b""
    """A regular expression that finds a model's reply in its logs, with or without usage."""
    is_users_program = False
    """Whether `command` names the program. It then has no `usage` or `conversation` module."""
    has_sandbox = False
    has_hooks = False
    """Whether it has a `hooks` module."""
    sandbox_hides_files = False
    """Whether its sandbox can keep it from reading a folder."""
    key_advice = ""
    """What to tell a person whose key the provider refuses."""
    project_files: Sequence[str] = ()
    """The files and folders that show that a project is worked on with this agent."""
    memory_file = SHARED_MEMORY_FILE
    skill_folder = SHARED_SKILL_FOLDER
    """The folder that installers put a project's skills in for this agent."""
    reads_shared_skills = True
    location_variables: Sequence[str] = ()
    """The variables that move its settings or logs. None may hold a secret."""
    login_variables: Sequence[str] = ("*_API_KEY", "*_BASE_URL")
    """Patterns for the variables that may hold its key or choose its provider."""
    login_check: Sequence[str] = ()
    """The arguments with which it says, by its exit code and for free, whether it is logged in."""
    keys_unseen_by_login_check: Sequence[str] = ()
    model_aliases: Mapping[str, str] = {}
    """The model behind each short name, and behind "" its default. "" means that it varies."""
    names_model_in_answers = True
    """Whether its answer to a night's question says which model gave it."""
    reports_cost = False
    """Whether it logs each request's cost, so that a model needs no list price."""
    reports_windows = False
    """Whether it says how much of a subscription's windows is used."""

    def model_behind(self, name: str | None) -> str:
        """Return the model that this setting asks for, or "" if only its replies will tell."""
        return self.model_aliases.get(name or "", name or "")

    def is_the_one_on_path(self) -> bool:
        """Return whether a program of this name can be taken for the agent."""
        return True

    def memory_files(self, root: Path) -> Sequence[str]:
        """Return the memory files that a night may edit in this project, the preferred first."""
        return self.memory_file, "CLAUDE.md"

    def memory_files_read(self, root: Path, exists: Callable[[str], bool]) -> Sequence[str]:
        """Return the memory files that it is sent, in a project that has those that `exists`."""
        names = self.memory_files(root)
        return [next(filter(exists, names), names[0])]

    def user_skill_folders(self, environment: Mapping[str, str]) -> list[Path]:
        """Return the folders outside a project in which a night may find a skill by name."""
        return []


def profile(name: str) -> Profile:
    found: Profile = import_module(f"{__name__}.{name}").PROFILE
    return found


def cli_profiles() -> list[Profile]:
    """Return the agents that are known programs, whose own logs Tallow can read."""
    return [each for each in map(profile, NAMES) if not each.is_users_program]


def load(
    name: str, part: Literal["launch", "activity", "usage", "conversation", "hooks"]
) -> ModuleType:
    return import_module(f"{__name__}.{name}.{part}")
