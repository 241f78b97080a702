"""Make the sample repository that `tallow demo` works on."""

import json
import os
import shlex
import sys
import tempfile
from pathlib import Path

import tomlkit

from tallow.config.limits import Limits
from tallow.config.load import SETTINGS_FILE
from tallow.config.night import Model, Night
from tallow.config.stories import Stories
from tallow.onboarding import demo_agent
from tallow.system.errors import RefusedError
from tallow.system.git import Git

STORY_CAP_TOKENS = 500_000
_TASKS_FILE = "night-tasks.json"
# Eight wins in eight are enough for the gate to need no second look.
_MINUTES = {"train": [75, 130], "val": [65, 80, 95, 110, 135, 150, 185, 200]}

_FILES = {
    ".gitignore": "__pycache__/\n",
    "tasks.md": """\
# Kitchen timer

- [ ] T001 Show a duration as hours and minutes
  - 90 minutes reads "1h 30m", 45 reads "45m" and 120 reads "2h"
- [ ] T002 Read a duration that a person typed
  - "1h 30m", "45m" and "an hour and a half" are all understood
""",
    "AGENTS.md": "# Kitchen timer\n\nPlain Python, tested with unittest.\n",
    "units.py": "MINUTES_PER_HOUR = 60\n",
}
# The repository's own settings, so that the demo needs no identity, signing key or hook.
_GIT_SETTINGS = {
    "user.name": "Tallow demo",
    "user.email": "demo@example.invalid",
    "commit.gpgSign": "false",
    "core.hooksPath": os.devnull,
    "core.excludesFile": os.devnull,
}


def create_demo(folder: Path | None, *, unhurried: bool = False) -> Path:
    """Fill a new or empty folder, by default a temporary one, and return it."""
    files = {**_FILES, _TASKS_FILE: _night_tasks(), SETTINGS_FILE: _settings(unhurried)}
    try:
        root = (folder or Path(tempfile.mkdtemp(prefix="tallow-demo-"))).resolve()
        root.mkdir(parents=True, exist_ok=True)
        if any(root.iterdir()):
            raise RefusedError(f"{root} is not empty. Name a new folder for the demo.")
        for name, text in files.items():
            (root / name).write_text(text, encoding="utf-8")
    except OSError as error:
        raise RefusedError(
            f"Cannot make the demo in {error.filename}: {error.strerror}."
        ) from error
    git = Git(root)
    git.run("init", "--initial-branch=main")
    for name, value in _GIT_SETTINGS.items():
        git.run("config", name, value)
    git.run("add", "--force", "--", *files)
    git.run("commit", "--message=Start a kitchen timer")
    return root


def _night_tasks() -> str:
    tasks = [
        {
            "id": f"label-{minutes}",
            "split": split,
            "intent": f"Write the label for a timer of {minutes} minutes.",
            "reference_kind": "exact",
            "reference": demo_agent.label(minutes),
        }
        for split, durations in _MINUTES.items()
        for minutes in durations
    ]
    document = {"format": "skillopt_sleep.tasks.v1", "reviewed": True, "tasks": tasks}
    return json.dumps(document, indent=2) + "\n"


def _settings(unhurried: bool) -> str:
    """Return settings that spell out all that matters, to outrank the user's config.toml."""
    scripted = Model(backend="command")
    night = Night(tasks=_TASKS_FILE, evolve_skill=False, model=scripted, optimizer=scripted)
    command = [sys.executable, "-I", "-m", demo_agent.__name__]
    command += [demo_agent.UNHURRIED] if unhurried else []
    agent = {"name": "command", "command": command, "args": []}
    verify = shlex.join([sys.executable, "-B", "-m", "unittest"])
    stories = Stories(backlog="tasks.md", verify=(verify,))
    settings = {
        "stories": stories.model_dump(mode="json", exclude_none=True),
        "limits": Limits(max_tokens_per_story=STORY_CAP_TOKENS).model_dump(),
        "agent": {**agent, "repair": agent, "review": agent, "triage": agent},
        "night": night.model_dump(mode="json", exclude_none=True),
    }
    return f"# The agent is a script: no model is called.\n\n{tomlkit.dumps(settings)}"
