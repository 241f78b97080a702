"""Decide whether an issue's text is one that a maintainer approved. Any doubt leaves it out."""

from collections.abc import Collection, Iterator
from datetime import timedelta

from tallow.stories.issues.queries import Actor, Event, Issue

# A maintainer reads an issue before labelling it, so a change just before may not have been seen.
_READING_TIME = timedelta(minutes=1)
# GitHub keeps the original and this many edits, and does not say that it has dropped others.
_EDITS_KEPT = 99
_AGAIN = "Read it, then take the label off and put it on again."


def why_left_out(issue: Issue, label_id: str, maintainers: Collection[Actor]) -> str:
    """Return the reason as sentences, or nothing if the issue may be worked on."""
    if not (labelling := _labelling(issue, label_id)):
        return f"GitHub does not say who put the label on. {_AGAIN}"
    if labelling.actor not in maintainers:
        return f"The label was put on by {_stranger(labelling)}. {_AGAIN}"
    # A label comes along by its name, and GitHub does not promise that the history does.
    if any(event.at >= labelling.at - _READING_TIME for event in issue.transfers.nodes):
        return f"It came from another repository, and the label may have come with it. {_AGAIN}"
    for what, change in _changes_since(issue, labelling):
        if change is None:
            return f"{what} since it was approved, and GitHub does not say by whom. {_AGAIN}"
        if change.actor not in maintainers:
            return f"{what} since it was approved, by {_stranger(change)}. {_AGAIN}"
    return ""


def actors_that_matter(issue: Issue, label_id: str) -> set[Actor]:
    """Return those of whom `why_left_out` has to know whether they are maintainers."""
    if not (labelling := _labelling(issue, label_id)):
        return set()
    events = [labelling, *(change for _, change in _changes_since(issue, labelling))]
    return {event.actor for event in events if event and event.actor}


def _labelling(issue: Issue, label_id: str) -> Event | None:
    """Return the latest. A template's label is put on in the name of the issue's author."""
    found = [e for e in issue.labellings.nodes if e.label and e.label.id == label_id]
    return max(reversed(found), key=lambda event: event.at, default=None)


def _changes_since(issue: Issue, labelling: Event) -> Iterator[tuple[str, Event | None]]:
    """Yield each change that the labeller may not have seen, with None for an unlisted one.

    A maintainer's later edit approves nothing, since ticking a box is an edit too.
    """
    since = labelling.at - _READING_TIME
    if issue.last_edited_at and issue.last_edited_at >= since:
        edits = [e for e in issue.edits.nodes if e.at >= since] if issue.edits else []
        yield from (("Its text was edited", edit) for edit in edits)
        if not (issue.edits and 0 < len(edits) < _EDITS_KEPT) or issue.edits.page_info.is_cut:
            yield "Its text was edited", None
    for what, events, start in (
        ("Its title was changed", issue.renamings, since),
        ("It was reopened", issue.reopenings, labelling.at),
    ):
        recent = [event for event in events.nodes if event.at >= start]
        yield from ((what, event) for event in recent)
        if events.page_info.is_cut and len(recent) == len(events.nodes):
            yield what, None


def _stranger(event: Event) -> str:
    if event.actor is None:
        return "a deleted account"
    if event.actor.kind != "User":
        return f"the app {event.actor.login}"
    return f"{event.actor.login}, who may not push to the repository"
