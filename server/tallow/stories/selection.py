"""Choose which of a backlog's stories a run takes."""

from collections.abc import Collection
from pathlib import Path

from tallow.backlog.files import read_backlog
from tallow.backlog.model import Backlog, Status, Story, spelled_plainly
from tallow.store.runs import Selection
from tallow.system.text import listing

_UNDER_WAY = {Status.IN_PROGRESS: "in progress", Status.REVIEW: "in review"}
_ON_A_PERSON = ("blocked", "awaiting-operator", "on-hold")


def candidates(backlog: Backlog, selection: Selection) -> list[Story]:
    """Return the selected stories in the order of work. One that is named may be in progress."""

    def wanted(story: Story) -> bool:
        if selection.story is not None:
            is_over = story.status in (Status.DONE, Status.SKIPPED)
            return story.key == selection.story and not is_over
        is_chosen = selection.epic in (None, story.epic) and story.key not in selection.left_out
        return story.status is Status.TODO and is_chosen

    chosen = (story for story in backlog.stories if story.startable and wanted(story))
    return sorted(chosen, key=lambda story: story.priority)


def passed_over(backlog: Backlog, selection: Selection) -> dict[str, list[str]]:
    """Return, by reason, the keys of the unfinished stories that a run leaves to people."""
    taken = {story.key for story in candidates(backlog, selection)}
    keys: dict[str, list[str]] = {}
    for story in backlog.stories if selection.story is None else ():
        word = spelled_plainly(story.written_status)
        waits = story.status is Status.SKIPPED and word.endswith(_ON_A_PERSON)
        reason = "waiting on a person" if waits else _UNDER_WAY.get(story.status)
        if reason and story.key not in taken and selection.epic in (None, story.epic):
            keys.setdefault(reason, []).append(story.key)
    return keys


def open_entries(deferred_work: Backlog) -> list[Story]:
    return candidates(deferred_work, Selection())


def is_still_open(backlog: Path, key: str) -> bool:
    """Return whether a run could yet take the story, now or once it is put back as to do."""
    row = read_backlog(backlog).find(key)
    return bool(row and row.status not in (Status.DONE, Status.SKIPPED) and not row.held)


def done_keys(backlog: Backlog) -> set[str]:
    return {story.key for story in backlog.stories if story.status is Status.DONE}


def why_waiting(story: Story, done: Collection[str]) -> str:
    """Return why the story may not start yet, or nothing if it may."""
    missing = [key for key in story.depends_on if key not in done]
    return story.held.rstrip(".") or (f"it depends on {listing(missing, 3)}" if missing else "")


def foresee(backlog: Backlog, selection: Selection) -> tuple[list[Story], list[str]]:
    """Return the stories that a run would do if each went well, and why the rest would wait."""
    left, done, order = candidates(backlog, selection), done_keys(backlog), list[Story]()
    while story := next((story for story in left if not why_waiting(story, done)), None):
        left.remove(story)
        order.append(story)
        done.add(story.key)
    return order[: selection.max_stories], [f"{s.key} ({why_waiting(s, done)})" for s in left]
