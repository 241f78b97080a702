"""Alerts as notifications: one for each kind of trouble in a run, and one summary of a pile."""

from collections.abc import Sequence

from tallow.meter.caps import WARNING_CAPS
from tallow.store import journal, runs
from tallow.store.database import Store
from tallow.store.journal import Event, EventKind, Urgency
from tallow.store.runs import State
from tallow.system.text import listing
from tallow.views.buttons import Button, ShowWaiting, Stop
from tallow.views.editor.alerts import Alert
from tallow.views.editor.notices import Notice, report_button

SHOW_WAITING = Button("Show what waits", ShowWaiting())

_MOST_BUTTONS = 3
_MOST_NAMED = 5
# At this urgency, the run pauses at once and says the same.
_TOLD_BY_THE_PAUSE = (EventKind.SPEND_UNCOUNTED, EventKind.WINDOW_UNREPORTED)


def news(waiting: Sequence[Alert], claimed: Sequence[Event]) -> list[Alert]:
    """Return the alerts to tell of. While one that was told still waits, more like it are not."""
    ids = {event.id for event in claimed}
    told = {(each.run.id, each.event.kind) for each in waiting if each.event.id not in ids}

    def is_news(event: Event) -> bool:
        is_old = (event.run_id, event.kind) in told or event.kind in _TOLD_BY_THE_PAUSE
        return event.id in ids and (event.urgency is Urgency.NOTIFY or not is_old)

    return [alert for alert in waiting if is_news(alert.event)]


def alert_notice(alert: Alert) -> Notice:
    is_urgent = alert.event.urgency is Urgency.NOTIFY and alert.run.state is State.RUNNING
    buttons = [*[Button("Stop run", Stop(alert.run.id))] * is_urgent, *alert.buttons]
    text = f"{alert.label}. {alert.reason}" if alert.is_a_deferral else alert.event.text
    return Notice(text, "warning", buttons[:_MOST_BUTTONS])


def summary(store: Store, alerts: Sequence[Alert], others: Sequence[Event]) -> Notice:
    """Return one notice for them all. It stands for the notice that their run finished, too."""
    events = sorted([*(alert.event for alert in alerts), *others], key=lambda event: event.id)
    groups = {
        "Deferred": [e for e in events if e.kind == EventKind.STORY_DEFERRED],
        "Over a cap": [e for e in events if e.kind in WARNING_CAPS],
        "Asking you": [e for e in events if e.kind == EventKind.STORY_ESCALATED],
    }
    words, named = [], {event.id for group in groups.values() for event in group}
    for heading, group in groups.items():
        if keys := [*dict.fromkeys(event.fields["story"] for event in group)]:
            words.append(f"{heading}: {listing(keys, _MOST_NAMED)}.")
    if titles := [event.title for event in events if event.id not in named]:
        words.append(f"{'Also' if words else 'To look at'}: {listing(titles, 3)}.")
    run = runs.get(store, str(events[-1].run_id))
    if run.has_stories and run.state is State.FINISHED:
        for ending in journal.claim_routine(store, run.id, EventKind.RUN_FINISHED)[-1:]:
            words.insert(0, f"{ending.text.rstrip('.')}.")
    waits = [SHOW_WAITING] if alerts or groups["Asking you"] else []
    return Notice(" ".join(words), "warning", [*waits, report_button(run)])
