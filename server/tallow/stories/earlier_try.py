"""What a second try at a story is told of the first: why it failed, and what it had done."""

import os

from tallow.store import runs, stories
from tallow.store.stories import Progress
from tallow.stories.job import Job
from tallow.stories.saved_work import SavedWork, saved_work
from tallow.stories.workspace import Workspace
from tallow.system.text import listing, shortened

_REASON_CHARS = 2_000
_OUTPUT_CHARS = 3_000
_PATCH_CHARS = 12_000
_MOST_FILES = 40
_MOST_STORIES = 3


def earlier_tries(job: Job) -> list[str]:
    """Return a part of the prompt for the story's last deferral, or in a sweep for its entries'."""
    wanted = [(job.story.backlog, job.story.key)]
    if job.is_sweep and job.home.stories_name:
        behind = sorted(job.home.keys_behind(job.progress.closes))
        wanted += [(job.home.stories_name, key) for key in behind]
    parts = []
    for backlog, key in wanted:
        tries = stories.settled_tries(job.store, job.story.project_id, key, backlog)
        if tries and tries[0].is_deferred:
            parts.append(_describe(job, key, tries[0]))
    return parts[:_MOST_STORIES]


def _describe(job: Job, key: str, earlier: Progress) -> str:
    lines = [f"An earlier try at {key} was given up: {shortened(earlier.reason, _REASON_CHARS)}"]
    if output := earlier.feedback.removeprefix(earlier.reason).strip():
        lines.append(f"Its last failure ended:\n<output>\n{output[-_OUTPUT_CHARS:]}\n</output>")
    home = Workspace.of(job.home.root, runs.get(job.store, earlier.run_id).options)
    work = saved_work(home, earlier)
    lines.append(_where(job, work) if work and work.paths else "None of its work is kept.")
    return "\n".join(["<earlier-try>", *lines, "</earlier-try>"])


def _where(job: Job, work: SavedWork) -> str:
    git, files = job.home.git, listing(work.paths, _MOST_FILES)
    if {*work.paths}.isdisjoint(git.changed_paths(work.ref, job.progress.baseline)):
        return f"Its changes to {files} have been committed since. Build on them."
    where = (
        f"It changed {files}. That work was taken out, and saved: `git diff {work.base[:12]} "
        f"{work.ref}` shows it, and `git show {work.ref}:PATH` prints a file. Use what is sound "
        "in it, and do not repeat its mistake."
    )
    if job.progress.feedback:  # A repair has newer work to go by.
        return where
    # Not every agent may run git, and a sandbox may hide the run's folder. All read their prompt.
    args = ("--literal-pathspecs", "diff-tree", "-r", "-M", "--patch", work.base, work.ref)
    patch = git.run("-c", "core.bigFileThreshold=1m", *args, "--", *work.paths[:_MOST_FILES])
    text = os.fsencode(patch[:_PATCH_CHARS]).decode(errors="replace").replace("\0", "")
    is_cut = len(patch) > _PATCH_CHARS or len(work.paths) > _MOST_FILES
    return f"{where}\n<patch>\n{text}\n</patch>{' The patch is cut short.' * is_cut}"
