"""Judge whether a story would finish in a run's time, from how long earlier ones took."""

import time
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from tallow.meter.halt import Halt
from tallow.store import journal, runs, stories
from tallow.store.database import Store
from tallow.store.journal import Event, EventKind, Urgency
from tallow.store.runs import Run, RunKind, State
from tallow.stories.job import triage_key
from tallow.system.text import listing, local_time

_RECENT_STORIES = 20
_WORK_BEGINS = (EventKind.STORY_START, EventKind.SESSION_START)
_WORK_ENDS = (
    EventKind.LIMIT_WAIT,
    EventKind.STORY_ESCALATED,
    EventKind.STORY_CARRIED,
    EventKind.STORY_DEFERRED,
    EventKind.STORY_DONE,
)
_TIMED = (
    *_WORK_BEGINS,
    *_WORK_ENDS,
    EventKind.SESSION_END,
    EventKind.RUN_PAUSED,
    EventKind.RUN_STOPPED,
    EventKind.RUN_RESUME,
)


def why_too_late(store: Store, run_id: str) -> str:
    """Return why no story should start now, or nothing if one may."""
    run = runs.get(store, run_id)
    if (until := run.options.until) is None:
        return ""
    left, end = until - time.time(), local_time(until, "%H:%M")
    if left <= 0:
        return f"it is past {end}, the time of --until"
    if (usual := usual_seconds(store, run.project_id)) is None or usual <= left:
        return ""
    return f"a story here takes about {_span(usual)}, and --until {end} leaves {_span(left)}"


def warn_of_too_little_time(
    store: Store, project_id: str | None, until: float, to_do: int, parallel: int
) -> list[str]:
    """Return a dry run's warning that not all of its stories are likely to be started."""
    usual = usual_seconds(store, project_id)
    if not usual or (fitting := int((until - time.time()) // usual) * parallel) >= to_do:
        return []
    end = local_time(until, "%H:%M")
    return [f"A story here takes about {_span(usual)}, so --until {end} has room for {fitting:,}."]


def usual_seconds(store: Store, project_id: str | None) -> float | None:
    """Return the median working time of the stories done last, or None if none has been."""
    taken: list[float] = []
    for run in runs.of_project(store, project_id):
        if len(taken) >= _RECENT_STORIES:
            break
        done = working_seconds(journal.of_kinds(store, run.id, _TIMED))
        taken += [done[key] for key in reversed(done) if key != triage_key(run.id)]
    return median(taken[:_RECENT_STORIES]) if taken else None


def working_seconds(events: Sequence[Event]) -> dict[str, float]:
    """Return how long each done story was worked on, without pauses, questions and waits."""
    seconds: defaultdict[str, float] = defaultdict(float)
    working: set[str] = set()
    for earlier, later in pairwise(events):
        if earlier.kind in _WORK_BEGINS:
            working.add(earlier.fields["story"])
        elif earlier.kind in _WORK_ENDS:
            working.discard(earlier.fields["story"])
        if later.kind != EventKind.RUN_RESUME:
            for key in working:
                seconds[key] += later.ts - earlier.ts
    done = (event.fields["story"] for event in events if event.kind == EventKind.STORY_DONE)
    return {key: seconds[key] for key in done if key in seconds}


def note_left(store: Store, run: Run, keys: list[str], why: str) -> Halt | None:
    """Record the stories that there was no time for, and return a halt if the run must go on later.

    It must if it has paid for something that they need: a sweep's triage, or carried work.
    """
    message = f"{listing(keys)}: {why}."
    journal.append(
        store,
        run.id,
        EventKind.STORIES_LEFT,
        "left for lack of time",
        message,
        Urgency.ATTENTION,
        stories=keys,
    )
    if run.kind is RunKind.SWEEP or stories.carried_in_run(store, run.id):
        return Halt(State.STOPPED, f"Not started: {message}")
    return None


def _span(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"
