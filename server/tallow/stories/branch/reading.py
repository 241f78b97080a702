"""Read the user's backlog as a run on its own branch would find it."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from tallow.backlog.files import read_backlog
from tallow.backlog.locate import Reader
from tallow.backlog.model import Backlog, Status, Story
from tallow.config.models import Settings
from tallow.store.database import Store
from tallow.stories.branch.choice import unmerged_branch
from tallow.stories.branch.marks import Marks, marks_ahead
from tallow.stories.workspace import Workspace


def reader_for(
    root: Path, project_id: str | None, settings: Settings, as_written: Reader = read_backlog
) -> Reader:
    """Return a reader that adds the marks of the unmerged branch, if runs have their own."""
    if not (settings.stories.branch and project_id):
        return as_written

    @cache
    def read(path: Path) -> Backlog:
        backlog, checkout = as_written(path), Workspace(root, path.relative_to(root).as_posix())
        if not any(story.status is Status.TODO for story in backlog.stories):
            return backlog
        with Store() as store:
            branch = unmerged_branch(store, project_id, checkout)
            if not (tip := branch and checkout.git.tip_of(branch.name)):
                return backlog
            marks = marks_ahead(store, project_id, checkout, tip)[checkout.backlog_name]
        return replace(backlog, stories=tuple(_marked(each, marks) for each in backlog.stories))

    return read


def _marked(story: Story, marks: Marks) -> Story:
    if story.key not in marks:
        return story
    return replace(story, status=Status.SKIPPED if marks[story.key] else Status.DONE)
