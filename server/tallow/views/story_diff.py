"""What a story has changed, wherever that is kept."""

import os
import shlex

from tallow.config.load import SETTINGS_FILE
from tallow.store.stories import Phase, Progress
from tallow.stories.workspace import Workspace
from tallow.system.git import GitError

MAX_DIFF_CHARS = 1_000_000
MAX_FILES = 500


def story_diff(home: Workspace, workspace: Workspace, progress: Progress, *, is_last: bool) -> str:
    """`is_last`: no later run has worked on the project, so the work tree is still this story's."""
    before = progress.baseline
    try:
        if progress.commit_id:
            after, where = progress.commit_id, f"Committed as {progress.commit_id[:8]}."
        elif ref := progress.saved_ref:
            before, after = progress.restore_point, ref
            where = f"Set aside in {ref} until the story goes on."
            if progress.phase in (Phase.DEFERRING, Phase.DEFERRED):
                where = f"Deferred. To take its work back:\n{_recovery(home, before, ref)}"
        elif progress.phase is Phase.DEFERRED:
            return "Deferred, with no work to save."
        elif not workspace.root.exists() or not (is_last or progress.worktree):
            return "The story was left unfinished, and its work tree has moved on or gone."
        else:
            place = "its worktree" if progress.worktree else "the work tree"
            after, where = workspace.git.snapshot(), f"In {place}, not committed yet."
        return f"{where}\n\n{_patch(home, before, after)}"
    except GitError as error:
        return f"git no longer has this work. {error}"


def _recovery(home: Workspace, before: str, ref: str) -> str:
    """The ref also holds the user's control files, on which a cherry-pick would stumble."""
    control = sorted(home.names_of(home.root / SETTINGS_FILE, *home.control_files))
    diff = ["git", "diff", "--binary", before[:12], ref, "--", *(f":!{name}" for name in control)]
    return f"{shlex.join(diff)} | git apply --3way"


def _patch(home: Workspace, before: str, after: str) -> str:
    paths = home.work_between(before, after)
    if not paths:
        return "No file has changed."
    # git calls a file above the threshold binary, and leaves out its lines.
    options = ("-c", "core.bigFileThreshold=1m", "-c", "core.quotePath=false")
    args = ("--literal-pathspecs", "diff-tree", "-r", "-M", "--stat", "--patch", before, after)
    patch = home.git.run(*options, *args, "--", *paths[:MAX_FILES])
    text = os.fsencode(patch[:MAX_DIFF_CHARS]).decode(errors="replace")
    if len(paths) > MAX_FILES or len(patch) > MAX_DIFF_CHARS:
        text += f"\n\n… cut short. For all of it: git diff {before} {after}"
    return text
