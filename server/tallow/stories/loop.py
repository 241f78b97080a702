"""Work through a backlog."""

from tallow.backlog.files import read_backlog
from tallow.backlog.model import Story
from tallow.meter.halt import halt_if_due, pause
from tallow.store import stories
from tallow.store.database import Store
from tallow.store.runs import Run
from tallow.store.stories import Phase, Progress
from tallow.stories.job import Job
from tallow.stories.plan import dirty_tree_message
from tallow.stories.selection import from_options, queue
from tallow.stories.sessions import settle_dead_sessions
from tallow.stories.steps import take_step
from tallow.stories.workspace import Workspace


def run_stories(store: Store, run: Run, held_locks: tuple[int, ...]) -> str:
    """Returns a summary when no story is left, and raises Halt to end sooner."""
    settle_dead_sessions(store, run.project_id)
    backlog_name, selection = from_options(run.options)
    workspace = Workspace(run.root, backlog_name)

    def job_for(progress: Progress) -> Job:
        return Job(store, workspace, stories.get(store, progress.story_id), progress, held_locks)

    jobs = [job_for(progress) for progress in stories.in_run(store, run.id)]
    for job in jobs:
        if not job.progress.is_settled:
            _keep_commits_made_meanwhile(job)
            _finish(job)
    while left := queue(read_backlog(workspace.backlog), selection, {j.story.key for j in jobs}):
        halt_if_due(store, run.id, spending=True)
        job = job_for(_fresh_progress(store, run, workspace, left[0]))
        with store.write():
            stories.begin(store, job.progress)
            job.note("story-start", "story started", left[0].title)
        jobs.append(job)
        _finish(job)

    done = sum(job.progress.phase is Phase.DONE for job in jobs)
    return f"{done} done, {len(jobs) - done} deferred"


def _finish(job: Job) -> None:
    while not job.progress.is_settled:
        halt_if_due(job.store, job.run_id)
        take_step(job)
        job.flush_alerts()


def _fresh_progress(store: Store, run: Run, workspace: Workspace, story: Story) -> Progress:
    if message := dirty_tree_message(workspace):
        raise pause(message)
    head = workspace.git.head()
    return Progress(
        run_id=run.id,
        story_id=stories.identify(store, run.project_id, workspace.backlog_name, story.key).id,
        title=story.title,
        text=story.text,
        written_status=story.written_status,
        branch=workspace.git.branch(),
        baseline=head,
        restore_point=head,
        seen_head=head,
    )


def _keep_commits_made_meanwhile(job: Job) -> None:
    """They may be the user's, so a deferral must not undo them."""
    git = job.workspace.git
    if git.branch() == job.progress.branch and (head := git.head()) != job.progress.seen_head:
        job.save(restore_point=head, seen_head=head)
