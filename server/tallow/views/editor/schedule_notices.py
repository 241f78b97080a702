"""What a daily job left to be told, with the button that goes on."""

from tallow.runs.liveness import observe
from tallow.store.database import Store
from tallow.store.journal import Event, EventKind
from tallow.store.runs import State
from tallow.views.buttons import Button, RunNight, RunStories, Sweep
from tallow.views.editor.notices import Notice, report_button
from tallow.views.run import run_controls

JOB_EVENTS = (EventKind.SCHEDULED_NIGHT, EventKind.SCHEDULED_RUN)


def job_notice(store: Store, event: Event) -> Notice:
    if run_id := event.fields.get("of_run"):
        run = observe(store, run_id)
        if run.state is State.FINISHED:
            return Notice(event.text, buttons=[report_button(run)])
        return Notice(event.text, "warning", run_controls(run))
    most = event.fields.get("max_stories")
    starts = {"night": RunNight(), "run": RunStories(max_stories=most), "sweep": Sweep(most)}
    if event.fields.get("started") or not (start := starts.get(event.fields.get("job", ""))):
        return Notice(event.text)
    return Notice(event.text, "warning", [Button("Start it now", start)])
