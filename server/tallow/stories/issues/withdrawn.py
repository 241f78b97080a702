"""Leave out the waiting and deferred work of a GitHub issue that is no longer let in."""

from tallow.backlog.deferrals import deferred_stories
from tallow.backlog.files import read_backlog
from tallow.backlog.model import Status, Story
from tallow.config.stories import ISSUES_COPY
from tallow.stories.job import Job
from tallow.stories.selection import open_entries
from tallow.stories.workspace import Workspace


def entries_to_sweep(home: Workspace) -> list[Story]:
    withdrawn = _withdrawn_entries(home)
    return [each for each in open_entries(read_backlog(home.backlog)) if each.key not in withdrawn]


def is_withdrawn(job: Job) -> bool:
    """Return whether the story's issue, or one behind a sweep's bundle, is no longer let in."""
    if job.is_sweep:
        return not _withdrawn_entries(job.home).isdisjoint(job.progress.closes)
    if job.story.backlog != ISSUES_COPY:
        return False
    row = read_backlog(job.home.backlog).find(job.story.key)
    return row is None or row.status is Status.SKIPPED


def _withdrawn_entries(home: Workspace) -> set[str]:
    """Return the entries of issues that are not to do. Without the label's setting, none is."""
    rows = read_backlog(home.root / ISSUES_COPY).stories if home.stories_name == ISSUES_COPY else ()
    to_do = {row.key for row in rows if row.status is Status.TODO}
    issues = deferred_stories(home.backlog, ISSUES_COPY)
    return {entry for entry, issue in issues.items() if issue not in to_do}
