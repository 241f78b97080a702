"""The settings that an unattended run should have, but that are off until they are written."""

from dataclasses import dataclass
from functools import reduce
from pathlib import Path

from pydantic import BaseModel

from tallow.onboarding.project_files import has_any, mentions

CONVENTIONAL_SUBJECT = "feat: {title}"
_CONVENTION_FILES = (".commitlintrc*", "commitlint.config.*", ".czrc", ".cz.*", "cz.toml")
_CONVENTION_MENTIONS = {
    "package.json": r'"@?(commitlint|commitizen)["/]',
    "pyproject.toml": r"^\[tool\.commitizen\b",
    ".pre-commit-config.yaml": r"^[^#\n]*(commitlint|commitizen|conventional-pre-commit)",
}


@dataclass(frozen=True)
class Protection:
    setting: str
    value: object
    effect: str


PROTECTIONS = (
    Protection("stories.on_question", "park", "A story's question waits, and the others go on."),
    Protection("limits.story_budget_mode", "enforce", "A story past its cap is deferred."),
    Protection("limits.max_deferrals_in_a_row", 3, "A run that is going nowhere pauses."),
    Protection("limits.max_repeated_failures", 5, "An agent that repeats a failure is ended."),
    Protection("limits.resume_at_reset", True, "At a usage limit, the run waits for the reset."),
)
WORKTREES = Protection("stories.isolation", "worktree", "Stories keep out of your own files.")
REFINEMENTS = (
    Protection("limits.session_budget_grace_s", 60, "Past a cap, seconds to wrap up."),
    Protection("limits.max_reset_wait_min", 300, "The run pauses if the reset is further off."),
    Protection("stories.unmarked_commits", "user", "Your commits never pass for a story's work."),
)


def value_of(settings: BaseModel, dotted_name: str) -> object:
    return reduce(getattr, dotted_name.split("."), settings)


def is_set(settings: BaseModel, dotted_name: str) -> bool:
    """Return whether a file gives the setting, even if only its default."""
    table, key = dotted_name.split(".")
    return key in getattr(settings, table).model_fields_set


def wants_conventional_commits(root: Path) -> bool:
    return has_any(root, _CONVENTION_FILES) or any(
        mentions(root / name, pattern) for name, pattern in _CONVENTION_MENTIONS.items()
    )
