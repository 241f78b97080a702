"""Tell which issues a story's commit closes, and warn where a deferred story's would."""

from tallow.config.stories import ISSUES_COPY
from tallow.store.journal import EventKind
from tallow.stories.job import Job
from tallow.stories.marking import finished_behind
from tallow.stories.owner import own_ranges
from tallow.system.markdown import without_closing_keywords
from tallow.system.text import listing


def finished_issues(job: Job) -> dict[str, str]:
    """Return the texts, by key, of the GitHub issues that are done once this story is."""
    if job.home.stories_name == ISSUES_COPY:
        return {story.key: story.text for story in finished_behind(job, job.home)}
    return {job.story.key: job.progress.text} if job.story.backlog == ISSUES_COPY else {}


def warn_of_closing_commits(job: Job) -> None:
    """Name the agent's commits that say "fixes #12". Undoing their work leaves their messages."""
    if ISSUES_COPY not in (job.story.backlog, job.home.stories_name):
        return
    git, search = job.home.git, ("log", "--no-show-signature", "-z", "--format=%h %B")
    logs = (git.run(*search, each, "--") for each in own_ranges(git, job.progress))
    commits = "".join(logs).split("\0")
    if closing := [each.split()[0] for each in commits if without_closing_keywords(each) != each]:
        message = f"Reword {listing(closing)} before you push, or GitHub will close what it names."
        job.alert(EventKind.WARNING, "a commit would close an issue, after deferring", message)
