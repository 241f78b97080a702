"""Make the sample repository that `tallow demo` works on."""

import os
import shlex
import sys
import tempfile
from pathlib import Path

import tomlkit

from tallow.config.load import SETTINGS_FILE
from tallow.config.models import Limits
from tallow.onboarding import demo_agent
from tallow.system.errors import RefusedError
from tallow.system.git import Git

STORY_CAP_TOKENS = 500_000

_FILES = {
    ".gitignore": "__pycache__/\n",
    "tasks.md": """\
# Kitchen timer

- [ ] T001 Show a duration as hours and minutes
  - 90 minutes reads "1h 30m", 45 reads "45m" and 120 reads "2h"
- [ ] T002 Read a duration that a person typed
  - "1h 30m", "45m" and "an hour and a half" are all understood
""",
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


def create_demo(folder: Path | None) -> Path:
    """Fill a new or empty folder, by default a temporary one, and return it."""
    try:
        root = (folder or Path(tempfile.mkdtemp(prefix="tallow-demo-"))).resolve()
        root.mkdir(parents=True, exist_ok=True)
        if any(root.iterdir()):
            raise RefusedError(f"{root} is not empty. Name a new folder for the demo.")
        for name, text in {**_FILES, SETTINGS_FILE: _settings()}.items():
            (root / name).write_text(text, encoding="utf-8")
    except OSError as error:
        raise RefusedError(
            f"Cannot make the demo in {error.filename}: {error.strerror}."
        ) from error
    git = Git(root)
    git.run("init", "--initial-branch=main")
    for name, value in _GIT_SETTINGS.items():
        git.run("config", name, value)
    git.run("add", "--force", "--", *_FILES, SETTINGS_FILE)
    git.run("commit", "--message=Start a kitchen timer")
    return root


def _settings() -> str:
    """Whatever the outcome depends on is spelled out, to outrank the user's own config.toml."""
    settings = {
        "stories": {
            "backlog": "tasks.md",
            "verify": [shlex.join([sys.executable, "-B", "-m", "unittest"])],
            "review": True,
        },
        "limits": Limits(max_tokens_per_story=STORY_CAP_TOKENS).model_dump(),
        "agent": {
            "name": "command",
            "command": [sys.executable, "-I", "-m", demo_agent.__name__],
        },
    }
    return f"# The agent is a script: no model is called.\n\n{tomlkit.dumps(settings)}"
