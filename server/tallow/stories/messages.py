"""The messages of a story's commits, and the trailers by which a resume finds them again."""

import hashlib
import re
from enum import StrEnum

from tallow.backlog.github_issues import closing_lines, done_trailer
from tallow.checkouts.commits import chore_subjects, story_subjects
from tallow.config.models import ISSUES_COPY
from tallow.stories.job import Job
from tallow.stories.marking import finished_behind
from tallow.stories.workspace import Workspace
from tallow.system.text import one_line

# With the rest of a trailer, this fits the 100 characters that commitlint allows a line.
_MAX_KEY_CHARS = 56


class Ending(StrEnum):
    DONE = "Done"
    DEFERRED = "Deferred"
    SET_ASIDE = "Set-Aside"


def commit_messages(job: Job, ending: Ending) -> list[str]:
    """Return the message, then the forms of it to try if the commit-msg hook rejects it."""
    template, key, title = job.settings.stories.commit_subject, job.story.key, job.progress.title
    if ending is Ending.DONE and not job.is_triage:
        subjects = story_subjects(template, key, title)
    else:
        titles = {Ending.DEFERRED: f"Defer {key}", Ending.SET_ASIDE: f"Set aside {key}"}
        subjects = chore_subjects(template, key, titles.get(ending, title))
    carried = job.progress.carries if ending is Ending.DONE else ()
    issues = _finished_issues(job) if ending is Ending.DONE else {}
    trailers = [
        *filter(None, map(done_trailer, issues, issues.values())),
        *(f"Tallow-With: {_short(each)}" for each in carried),
        _trailer(job.story.key, job.run_id, ending),
    ]
    closing = closing_lines(issues.values())
    body = [*closing, ""] if closing else []
    return ["\n".join([subject, "", *body, *trailers]) for subject in subjects]


def needs_its_message(job: Job) -> bool:
    """Return whether to commit even where the agent has committed all the work itself.

    Only the message closes an issue, or tells a later run what a branch has done.
    """
    return not job.is_triage and (job.has_own_branch or bool(_finished_issues(job)))


def _finished_issues(job: Job) -> dict[str, str]:
    """Return the texts, by key, of the GitHub issues that are done once this story is."""
    if job.home.stories_name == ISSUES_COPY:
        return {story.key: story.text for story in finished_behind(job, job.home)}
    return {job.story.key: job.progress.text} if job.story.backlog == ISSUES_COPY else {}


def find_commit(job: Job, tree: Workspace, ending: Ending) -> str | None:
    """Return the story's commit in this work tree, which a dead worker may not have recorded."""
    return tree.git.find_commit(job.progress.baseline, _trailer(job.story.key, job.run_id, ending))


def tells_of_done(messages: str, key: str, run_id: str) -> bool:
    """Return whether these commit messages say that the run finished the story."""
    carried = rf"Tallow-With: {re.escape(_short(key))}\s+(Tallow-With: .*\s+)*Tallow-Done: .*"
    is_carried = re.search(rf"{carried}\(run {re.escape(run_id)}\)", messages)
    return bool(is_carried) or _trailer(key, run_id, Ending.DONE) in messages


def _trailer(key: str, run_id: str, ending: Ending) -> str:
    return f"Tallow-{ending}: {_short(key)} (run {run_id})"


def _short(key: str) -> str:
    if len(line := one_line(key)) <= _MAX_KEY_CHARS:
        return line
    return f"{line[: _MAX_KEY_CHARS - 9]}~{hashlib.sha256(line.encode()).hexdigest()[:8]}"
