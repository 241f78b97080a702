"""The read-only documents of a story: its log and its diff."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from tallow.runs.liveness import find_run, observe
from tallow.runs.project import Project
from tallow.store import overview, runs, sessions, stories
from tallow.store.database import Store
from tallow.store.runs import Run
from tallow.store.stories import Phase, Progress, StoredStory
from tallow.stories.owner import own_base
from tallow.stories.saved_work import base_of
from tallow.stories.workspace import Workspace
from tallow.system.errors import RefusedError
from tallow.system.files import write_atomically
from tallow.system.git import GitError
from tallow.system.text import one_line, safe_name
from tallow.views.editor.session_log import session_log

TextKind = Literal["log", "diff"]


MAX_DIFF_CHARS = 1_000_000
MAX_FILES = 500


@dataclass(frozen=True)
class Text:
    """Says which document of which story is meant."""

    kind: TextKind
    run: Run
    story: StoredStory
    progress: Progress
    session_id: str | None
    """The one session to show, or None for all of the story's sessions in the run."""

    @property
    def name(self) -> str:
        return f"{safe_name(self.story.key)}.{'tallow-log' if self.kind == 'log' else 'diff'}"


def find_text(
    store: Store,
    project: Project,
    kind: TextKind,
    key: str | None = None,
    run_name: str | None = None,
    session_id: str | None = None,
) -> Text:
    """Return the document asked for. The default story is the one last worked on."""
    run_id = find_run(store, project, run_name).id if run_name else None
    progress = overview.last_progress(store, project.id, run_id, key)
    if progress is None:
        what = f"on {one_line(key, 80)}" if key else "on a story"
        raise RefusedError(f"No agent has worked {what} yet.")
    story = stories.get(store, progress.story_id)
    return Text(kind, observe(store, progress.run_id), story, progress, session_id)


def read_text(store: Store, project: Project, text: Text) -> str:
    run, progress, folder = text.run, text.progress, runs.folder(store, text.run.id)
    home = Workspace.of(run.root if run.root.exists() else project.root, run.options)
    workdir = (folder / progress.worktree).resolve() if progress.worktree else home.root
    if text.kind == "log":
        own = [each for each in sessions.of_story(store, text.story.id) if each.run_id == run.id]
        shown = [each for each in own if text.session_id in (None, each.id)]
        body = session_log(run, folder, workdir, shown)
    else:
        last = overview.last_progress(store, project.id, None, None)
        is_last = last is not None and last.run_id == run.id
        body = story_diff(home, replace(home, root=workdir), progress, is_last=is_last)
    return f"{one_line(story_name(text.story.key, progress))}\n\n{body}\n"


def write_text(store: Store, project: Project, text: Text) -> Path:
    """Write the document to the run's folder, for an editor that can only open files."""
    path = runs.folder(store, text.run.id) / text.name
    write_atomically(path, read_text(store, project, text))
    return path


def story_name(key: str, progress: Progress) -> str:
    return key if progress.title in ("", key) else f"{key}: {progress.title}"


def story_diff(home: Workspace, workspace: Workspace, progress: Progress, *, is_last: bool) -> str:
    """Return what a story changed, whether that is in a commit, a ref or a work tree.

    `is_last` says that no later run has worked on the project, so that the work tree is still this
    story's.
    """
    try:
        if progress.commit_id:
            before, after = own_base(home.git, progress, progress.commit_id), progress.commit_id
            where = f"Committed as {after[:8]}."
        elif ref := progress.saved_ref:
            before, after = base_of(home.git, progress), ref
            where = f"Set aside in {ref} until the story goes on."
            if progress.phase in (Phase.DEFERRING, Phase.DEFERRED):
                where = "Deferred. Restore, on its row or above its line, brings this work back."
        elif progress.phase is Phase.DEFERRED:
            return "Deferred, with no work to save."
        elif not workspace.root.exists() or not (is_last or progress.worktree):
            return "The story was left unfinished, and its work tree has moved on or gone."
        else:
            place = "its worktree" if progress.worktree else "the work tree"
            before, after = own_base(home.git, progress), workspace.git.snapshot()
            where = f"In {place}, not committed yet."
        paths = home.work_between(before, after)
        if not paths and not progress.saved_ref:
            before = progress.baseline
            if paths := home.work_between(before, after):
                where += " All of this is from commits that may be yours or the agent's."
        return f"{where}\n\n{patch_of(home, before, after, paths)}"
    except GitError as error:
        return f"git no longer has this work. {error}"


def patch_of(home: Workspace, before: str, after: str, paths: list[str]) -> str:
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
