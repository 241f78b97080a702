"""The read-only documents of a story: its log and its diff."""

from dataclasses import replace
from pathlib import Path

from tallow.runs.liveness import find_run, observe
from tallow.runs.project import Project
from tallow.store import overview, runs, sessions, stories
from tallow.store.database import Store
from tallow.store.stories import Progress
from tallow.stories.workspace import Workspace
from tallow.system.errors import RefusedError
from tallow.system.files import write_atomically
from tallow.system.text import one_line
from tallow.views.session_log import session_log
from tallow.views.story_diff import story_diff
from tallow.views.text import Text, TextKind


def find_text(
    store: Store,
    project: Project,
    kind: TextKind,
    key: str | None = None,
    run_name: str | None = None,
    session_id: str | None = None,
) -> Text:
    """By default, of the story that was last worked on."""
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
    """For an editor that can only open files."""
    path = runs.folder(store, text.run.id) / text.name
    write_atomically(path, read_text(store, project, text))
    return path


def story_name(key: str, progress: Progress) -> str:
    return key if progress.title in ("", key) else f"{key}: {progress.title}"
