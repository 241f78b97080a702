"""The messages of a story's commits, and finding such a commit again."""

from tallow.backlog.github_issues import closing_lines, done_trailer
from tallow.checkouts.commits import chore_subjects, story_subjects
from tallow.stories.issues.closing_commits import finished_issues
from tallow.stories.job import Job
from tallow.stories.trailers import Ending, carried_trailer, trailer
from tallow.stories.workspace import Workspace


def commit_messages(job: Job, ending: Ending) -> list[str]:
    """Return the message, then the forms of it to try if the commit-msg hook rejects it."""
    template, key, title = job.settings.stories.commit_subject, job.story.key, job.progress.title
    if ending is Ending.DONE and not job.is_triage:
        subjects = story_subjects(template, key, title)
    else:
        titles = {Ending.DEFERRED: f"Defer {key}", Ending.SET_ASIDE: f"Set aside {key}"}
        subjects = chore_subjects(template, key, titles.get(ending, title))
    carried = job.progress.carries if ending is Ending.DONE else ()
    issues = finished_issues(job) if ending is Ending.DONE else {}
    trailers = [
        *filter(None, map(done_trailer, issues, issues.values())),
        *map(carried_trailer, carried),
        trailer(job.story.key, job.run_id, ending),
    ]
    closing = closing_lines(issues.values())
    body = [*closing, ""] if closing else []
    return ["\n".join([subject, "", *body, *trailers]) for subject in subjects]


def needs_its_message(job: Job) -> bool:
    """Return whether to commit even where the agent has committed all the work itself.

    Only the message closes an issue, or tells a later run what a branch has done.
    """
    return not job.is_triage and (job.has_own_branch or bool(finished_issues(job)))


def find_commit(job: Job, tree: Workspace, ending: Ending) -> str | None:
    """Return the story's commit in this work tree, which a dead worker may not have recorded."""
    return tree.git.find_commit(job.progress.baseline, trailer(job.story.key, job.run_id, ending))
