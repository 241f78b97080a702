"""Word the notice of a journal event, and leave out one that would only repeat another."""

from pathlib import Path

from tallow.meter.budget_status import budget_status_of_run
from tallow.meter.readings import run_cost
from tallow.meter.stored_settings import stored_settings
from tallow.notify.pending import ENDINGS
from tallow.notify.receivers import Receiver
from tallow.notify.sending import Notice, Tone
from tallow.store import journal, runs, stories
from tallow.store.database import Store
from tallow.store.journal import Event, EventKind, Urgency
from tallow.store.stories import Progress
from tallow.system.redact import redact
from tallow.system.text import one_line

_TONES: dict[str, Tone] = {
    EventKind.RUN_FINISHED: "success",
    EventKind.RUN_STOPPED: "info",
    EventKind.PROPOSAL_READY: "info",
    EventKind.ADOPTED: "info",
    EventKind.RUN_FAILED: "failure",
    EventKind.RUN_INTERRUPTED: "failure",
    EventKind.PULL_REQUEST_FAILED: "failure",
}


def is_wanted(store: Store, event: Event, receiver: Receiver) -> bool:
    if event.run_id is None:
        # A user's own session has them at the keyboard, and a job's run tells of its own end.
        unwanted = (EventKind.NOTIFY_FAILED, EventKind.SESSION_BUDGET_EXCEEDED)
        return event.kind not in unwanted and not event.fields.get("started")
    if event.kind == EventKind.LIMIT_WAIT:
        waits, until = journal.alerts(store, event.run_id, EventKind.LIMIT_WAIT), "resets_at"
        return not any(e.id < event.id and e.fields[until] == event.fields[until] for e in waits)
    if event.kind == EventKind.PULL_REQUEST_FAILED and receiver.address:
        # A run that had finished its stories pauses at once, with the same words.
        return not event.fields.get("summary")
    if event.kind == EventKind.STORY_ESCALATED and receiver.address:
        # Otherwise the run pauses at once, with the same question.
        story = _story(store, event)
        return event.urgency is Urgency.NOTIFY or not story or story.worktree is not None
    return True


def notice_of(store: Store, event: Event, root: Path) -> Notice:
    document = event.as_json() | {"id": event.id, "run": event.run_id}
    document |= {"project": root.name, "root": str(root)}
    lines = [event.message]
    if story := _story(store, event):
        document["story_title"] = story.title
        lines.insert(0, one_line(story.title))
    if (run_id := event.run_id) and event.kind in ENDINGS:
        spent = budget_status_of_run(store, run_id, runs.get(store, run_id).display_weight)
        cost = run_cost(store, run_id, stored_settings(store, run_id)).dollars
        opened = journal.of_kinds(store, run_id, (EventKind.PULL_REQUEST,))
        url = opened[-1].fields.get("url") if opened else None
        document |= {"usage": spent.as_json(), "usd": cost.as_json()["usd"], "pull_request": url}
        lines.append(f"Spent {spent}" + (f", {cost} at list prices." if cost.usd else "."))
        lines.append(f"Pull request: {one_line(url)}" if url else "")
    lines.append(f"Run {run_id}" if run_id else "")
    title = f"Tallow, {one_line(root.name)}: {event.title}"
    body = "\n".join(filter(None, lines)) or event.title
    return Notice(redact(title), redact(body), _TONES.get(event.kind, "warning"), document)


def _story(store: Store, event: Event) -> Progress | None:
    if not (event.run_id and (key := event.fields.get("story"))):
        return None
    begun = stories.in_run(store, event.run_id)
    return next((each for each in begun if stories.get(store, each.story_id).key == key), None)
