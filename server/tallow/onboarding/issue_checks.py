"""Check that the GitHub issues which are a project's backlog can be read."""

from collections.abc import Iterator
from pathlib import Path

from tallow.backlog.files import read_backlog
from tallow.backlog.model import Status
from tallow.config.models import Settings
from tallow.config.stories import ISSUES_COPY
from tallow.onboarding.check import Check
from tallow.runs.project import project_id_if_any
from tallow.stories.issues.copy import fetch_issues
from tallow.system.errors import TallowError

_MOST_PROBLEMS_SHOWN = 5


def issues_check(root: Path, settings: Settings) -> Check:
    try:
        fetch_issues(root, project_id_if_any(root), settings)
        backlog = read_backlog(root / ISSUES_COPY)
    except TallowError as error:
        return Check("backlog", "error", str(error))
    to_do = sum(story.status is Status.TODO for story in backlog.stories)
    lines = [f"The issues labelled {settings.stories.github_label}: {to_do:,} to do"]
    lines += [problem.message for problem in backlog.problems[:_MOST_PROBLEMS_SHOWN]]
    if (more := len(backlog.problems) - _MOST_PROBLEMS_SHOWN) > 0:
        lines.append(f"{ISSUES_COPY} names {more:,} more that are left out.")
    if settings.stories.pull_request == "off":
        lines.append("A done issue closes when its commit reaches GitHub's default branch.")
    return Check("backlog", "warning" if backlog.problems or not to_do else "ok", "\n".join(lines))


def issue_faults(root: Path, settings: Settings) -> Iterator[tuple[str, str]]:
    """Yield what would keep a scheduled job from reading the issues."""
    try:
        fetch_issues(root, project_id_if_any(root), settings)
    except TallowError as error:
        advice = "The job needs the login of `gh auth login`, or a token in ~/.profile."
        yield "issues", f"{error}\n{advice}"
