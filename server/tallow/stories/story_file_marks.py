"""Mark a finished story's own file, in its commit where git allows."""

from pathlib import Path

from tallow.backlog.files import read_backlog
from tallow.backlog.model import Status
from tallow.backlog.story_status import files_with_a_status
from tallow.stories.job import Job
from tallow.stories.marking import AWAITING_OPERATOR, finished_behind, left_in_spec
from tallow.stories.workspace import Workspace


def story_files_to_mark(job: Job, tree: Workspace) -> list[Path]:
    """Return the files in this tree of the stories that the job finishes."""
    result, board = left_in_spec(job, job.progress.started_at), tree.backlogs[-1]
    if job.is_sweep:
        keys = [story.key for story in finished_behind(job, job.home)]
    else:
        row = read_backlog(job.home.backlog).find(job.story.key)
        is_set_aside = not row or row.status is Status.SKIPPED
        keys = [] if is_set_aside else [job.story.key]
    if result and result.status == AWAITING_OPERATOR:
        return []
    files = [path for key in keys for path in files_with_a_status(tree.root, board, key)]
    if tree.root == job.home.root:
        return files
    # A mark cannot land on a file that the user is editing. It is then made there, uncommitted.
    return [path for path in files if job.home.git.is_clean(sorted(tree.names_of(path)))]
