"""Find the stories that are done on a branch, and still to do in the user's own backlog."""

from collections.abc import Iterator
from pathlib import Path

from tallow.backlog.files import (
    every_story,
    mark_done,
    read_backlog,
    restore_status,
    status_files,
)
from tallow.backlog.formats import format_of
from tallow.backlog.model import Status, Story
from tallow.backlog.trackers import owned_paths
from tallow.store import journal, stories
from tallow.store.database import Store
from tallow.store.journal import EventKind
from tallow.store.stories import Progress
from tallow.stories.trailers import tells_of_done
from tallow.stories.workspace import Workspace
from tallow.system.git import GitError

Marks = dict[str, str | None]
"""By key, the status to write: a word of the format's, or None for done."""

FINISHES = "finishes"
"""The field of a bundle's `story-done` with the titles, by key, of the stories that it finished."""

_OVER = (Status.DONE, Status.SKIPPED)


def marks_ahead(
    store: Store, project_id: str | None, checkout: Workspace, tip: str
) -> dict[str, Marks]:
    """Return the marks that each of the user's backlogs lacks, by the backlog's name."""
    found = {}
    for path in checkout.backlogs:
        name = path.relative_to(checkout.root).as_posix()
        # A database has a story as done at once, and only a branch has its work.
        over = () if path == checkout.database else _OVER
        to_do = {row.key: row for row in read_backlog(path).stories if row.status not in over}
        marks: Marks = dict.fromkeys(_remembered(store, project_id, checkout, name, tip, to_do))
        marks |= _written(checkout, name, tip) if over else {}
        found[name] = {key: word for key, word in marks.items() if key in to_do}
    return found


def apply_marks(path: Path, marks: Marks) -> None:
    for row in read_backlog(path).stories if marks else ():
        if row.key in marks and row.startable and row.status not in _OVER:
            if word := marks[row.key]:
                restore_status(path, row.key, word)
            else:
                mark_done(path, row.key)


def _written(checkout: Workspace, name: str, tip: str) -> Marks:
    """Return the marks that were committed on the branch since it left the user's."""
    git, path = checkout.git, checkout.root / name
    shared = git.run("merge-base", "HEAD", tip)
    changed = checkout.of_backlogs(git.changed_paths(shared, tip)) if owned_paths(path) else []

    def stories_at(commit: str) -> list[Story]:
        texts = ((checkout.root / n, git.text_at(commit, n)) for n in changed if n != name)
        sources = tuple((file, text) for file, text in texts if text)
        return every_story(path, git.text_at(commit, name) or "", sources)

    before, after = stories_at(shared), stories_at(tip)
    were_over = {row.key for row in before if row.status in _OVER}
    return {
        row.key: None if row.status is Status.DONE else row.written_status
        for row in after
        if row.status in _OVER and row.key not in were_over
    }


def _remembered(
    store: Store,
    project_id: str | None,
    checkout: Workspace,
    name: str,
    tip: str,
    to_do: dict[str, Story],
) -> Iterator[str]:
    """Yield the stories whose commits the branch has, whether or not a mark could go with them.

    They are found by their trailers, which outlive a rebase and most squashes. Once a mark has
    reached the user's branch, their file decides, since they may have taken it back.
    """
    by_title = format_of(checkout.root / name).reuses_keys
    done = [
        (key, own_key, progress)
        for key, title, own_key, progress in _done_on_branches(store, project_id, checkout, name)
        if key in to_do and (to_do[key].title == title or not by_title)
    ]
    if not done:
        return
    since = f"--since=@{int(min(progress.started_at for *_, progress in done)) - 86_400}"
    search = "log", "--no-show-signature", "--format=%B", "--grep=Tallow-Done: ", since
    theirs, ours = (checkout.git.run(*search, commit, "--") for commit in (tip, "HEAD"))
    for key, own_key, progress in done:
        if tells_of_done(theirs, own_key, progress.run_id) and not (
            tells_of_done(ours, own_key, progress.run_id)
            and _holds_a_mark(checkout, name, progress.commit_id)
        ):
            yield key


def _done_on_branches(
    store: Store, project_id: str | None, checkout: Workspace, name: str
) -> Iterator[tuple[str, str, str, Progress]]:
    """Yield each done story's key and title, then the key and progress of the work that did it."""
    for key, progress in stories.done_on_branches(store, project_id, name):
        yield key, progress.title, key, progress
    if name == (deferred_work := checkout.deferred_work_name):
        return
    for entry, progress in stories.done_on_branches(store, project_id, deferred_work):
        for event in journal.of_kinds(store, progress.run_id, (EventKind.STORY_DONE,)):
            if event.fields["story"] == entry:
                for key, title in event.fields.get(FINISHES, {}).items():
                    yield key, title, entry, progress


def _holds_a_mark(checkout: Workspace, name: str, commit: str | None) -> bool:
    files = checkout.names_of(checkout.root / name, *status_files(checkout.root / name))
    others = checkout.names_of(*checkout.backlogs)
    try:
        changed = checkout.git.changed_paths(f"{commit}^", f"{commit}")
        return not files.isdisjoint(changed) or bool({*checkout.of_backlogs(changed)} - others)
    except GitError:
        return False
