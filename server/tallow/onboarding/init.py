"""Write a project's first tallow.toml."""

import os
import shutil
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from tallow.agents import SHARED_MEMORY_FILE, Profile, cli_profiles
from tallow.backlog.formats import kind_of
from tallow.backlog.locate import find_backlog
from tallow.config.load import SETTINGS_FILE, load_settings
from tallow.config.models import Settings
from tallow.onboarding.choices import Choices, as_toml, import_policy, import_sleep_config
from tallow.onboarding.project_files import mentions
from tallow.onboarding.protections import (
    CONVENTIONAL_SUBJECT,
    PROTECTIONS,
    REFINEMENTS,
    WORKTREES,
    is_set,
    value_of,
    wants_conventional_commits,
)
from tallow.onboarding.toolchains import (
    likely_setup_commands,
    likely_trial_command,
    likely_verify_commands,
)
from tallow.sessions.run import why_unavailable
from tallow.system.errors import InputError, RefusedError, TallowError
from tallow.system.files import write_atomically

_HEADER = "# Tallow's settings. Every key is optional; `tallow doctor` checks them."
_ALWAYS_SHOWN = (
    "stories.backlog",
    "stories.verify",
    "limits.max_tokens_per_story",
    "limits.max_tokens_per_session",
    "limits.session_budget_mode",
    "agent.name",
    "agent.sandbox",
)
_COMMENTS = {
    "stories.verify": "Shell commands that must all pass before a story is committed.",
    "stories.worktree_setup": "Shell commands that prepare each story's worktree.",
    "stories.commit_subject": "The first line of each commit. {key} is filled in too.",
    "trials.test": "For `tallow trial`: runs the test files {tests}, and writes JUnit XML.",
    "limits.max_tokens_per_story": (
        "Caps count weighted tokens, where a cache read counts for less. 0 is no limit."
    ),
    "limits.max_tokens_per_session": (
        'To end a session that passes its cap, set the mode to "enforce".'
    ),
    **{each.setting: each.effect for each in (WORKTREES, *PROTECTIONS, *REFINEMENTS)},
}
_EXAMPLES = {"stories.backlog": "tasks.md", "stories.verify": ["pytest -q"]}


@dataclass(frozen=True)
class InitResult:
    path: Path
    created: bool
    notes: list[str]


def init_project(root: Path, *, import_settings: bool = True) -> InitResult:
    """Write tallow.toml, unless the project has one already."""
    path = root / SETTINGS_FILE
    if os.path.lexists(path):
        return InitResult(path, created=False, notes=["`tallow doctor` checks the settings."])
    inherited, choices = load_settings(root), Choices(root)
    imported = _import(root, choices) if import_settings else []
    backlog, worktrees = _backlog(root, choices), _worktrees(root, choices, inherited)
    found = [backlog, _verify(root, choices, inherited), _agent(root, choices, inherited)]
    found += _trials(root, choices, inherited)
    for protection in (*PROTECTIONS, *REFINEMENTS):
        _propose(choices, inherited, protection.setting, protection.value)
    if wants_conventional_commits(root):
        _propose(choices, inherited, "stories.commit_subject", CONVENTIONAL_SUBJECT)
    try:
        write_atomically(path, _text(choices, inherited))
    except OSError as error:
        raise TallowError(f"Cannot write {path}: {error.strerror}.") from error
    obstacle = why_unavailable(load_settings(root).agent, root) if _likely_agent(root) else None
    notes = [*found, *filter(None, [obstacle]), worktrees, *imported]
    return InitResult(path, created=True, notes=notes)


def _propose(choices: Choices, inherited: Settings, name: str, value: object) -> bool:
    """Choose the value unless an import or the user's settings give one, and say if it did."""
    is_free = name not in choices.values and not is_set(inherited, name)
    return is_free and choices.add(name, value) is None


def _import(root: Path, choices: Choices) -> list[str]:
    try:
        return [*import_policy(root, choices), *import_sleep_config(choices)]
    except InputError as error:
        raise RefusedError(f"{error}\nCorrect it, or run `tallow init --no-import`.") from error


def _backlog(root: Path, choices: Choices) -> str:
    try:
        path = find_backlog(root, choices.values.get("stories.backlog"))
    except RefusedError as error:
        return str(error)
    name, kind = path.relative_to(root).as_posix(), kind_of(path)
    if kind and kind.is_short_lived and "stories.backlog" not in choices.values:
        return f"Backlog: {name}, for now. Each run takes the first that has work left."
    return choices.add("stories.backlog", name) or f"Backlog: {name}"


def _worktrees(root: Path, choices: Choices, inherited: Settings) -> str:
    commands = likely_setup_commands(root)
    if commands is not None:
        _propose(choices, inherited, WORKTREES.setting, WORKTREES.value)
    if choices.values.get(WORKTREES.setting, inherited.stories.isolation) != WORKTREES.value:
        advice = 'For worktrees, set worktree_setup and isolation = "worktree".'
        return f"Stories will work in your own checkout. {advice}"
    if commands and _propose(choices, inherited, "stories.worktree_setup", commands):
        return f"Each story gets a worktree, set up by: {'; '.join(commands)}"
    return "Each story gets a worktree. If one needs preparing, set worktree_setup."


def _verify(root: Path, choices: Choices, inherited: Settings) -> str:
    if commands := choices.values.get("stories.verify", inherited.stories.verify):
        return f"Verify: {'; '.join(commands)}"
    commands = likely_verify_commands(root, after_setup="stories.worktree_setup" in choices.values)
    if commands and _propose(choices, inherited, "stories.verify", commands):
        return f"Verify: {'; '.join(commands)} (a guess from the project's files: check it)"
    return "No test command found. Set verify under [stories], or stories are committed untested."


def _trials(root: Path, choices: Choices, inherited: Settings) -> list[str]:
    command = likely_trial_command(root, after_setup="stories.worktree_setup" in choices.values)
    if not command or not _propose(choices, inherited, "trials.test", command):
        return []
    if "jest-junit" in command and not mentions(root / "package.json", '"jest-junit"'):
        return ["For `tallow trial`, jest needs jest-junit. Have trials.setup install it."]
    return []


def _agent(root: Path, choices: Choices, inherited: Settings) -> str:
    if name := choices.values.get("agent.name"):
        return f"Agent: {name}"
    if inherited.agent.model_fields_set & {"name", "command", "model"}:
        return f"Agent: {inherited.agent.name} (from your own settings)"
    if name := _likely_agent(root):
        return choices.add("agent.name", name) or f"Agent: {name}"
    names = ", ".join(agent.name for agent in cli_profiles())
    doubts = [
        f"If the {agent.name} on your PATH is {agent.title}, "
        f'set name = "{agent.name}" under [agent].'
        for agent in cli_profiles()
        if shutil.which(agent.name)
    ]
    return " ".join([f"No agent found on PATH. Install one of: {names}.", *doubts])


def _text(choices: Choices, inherited: Settings) -> str:
    """Return the file's text. What is in force anyway is left out, or shown as a comment."""
    tables = defaultdict(list)
    for name in dict.fromkeys([*_ALWAYS_SHOWN, *choices.values]):
        table, _, key = name.rpartition(".")
        in_force = value_of(inherited, name)
        value = choices.values.get(name, _EXAMPLES.get(name, in_force))
        is_chosen = name in choices.values and (value != in_force or name in _ALWAYS_SHOWN)
        if is_chosen or name in _ALWAYS_SHOWN:
            written = f"{value:_}" if type(value) is int else as_toml(value)
            is_live = is_chosen or name == "limits.max_tokens_per_story"
            line = f"{key} = {written}" if is_live else f"# {key} = {written}"
            tables[table].append(f"# {_COMMENTS[name]}\n{line}" if name in _COMMENTS else line)
    sections = ("\n".join([f"[{table}]", *lines]) for table, lines in tables.items())
    return "\n\n".join([_HEADER, *sections]) + "\n"


def _likely_agent(root: Path) -> str | None:
    """Return the agent on PATH that the project's files point to, or else the first on PATH."""

    def signs(agent: Profile) -> tuple[bool, bool]:
        return (
            any((root / file).exists() for file in agent.project_files),
            agent.memory_file == SHARED_MEMORY_FILE and (root / SHARED_MEMORY_FILE).exists(),
        )

    on_path = (agent for agent in cli_profiles() if shutil.which(agent.name))
    installed = [agent for agent in on_path if agent.is_the_one_on_path()]
    return max(installed, key=signs).name if installed else None
