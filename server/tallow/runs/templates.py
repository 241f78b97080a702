"""Fix a run's prompt templates as it starts or resumes, out of its agents' reach."""

from tallow.config.templates import read_templates
from tallow.meter.in_force import settings_in_force
from tallow.store import journal, runs, templates
from tallow.store.database import Store
from tallow.store.journal import EventKind, Urgency


def freeze_templates(store: Store, run_id: str) -> None:
    """Store the templates, and say which have changed, since an agent may have edited one."""
    if not (run := runs.get(store, run_id)).has_stories:
        return
    before = templates.of_run(store, run_id)
    now = read_templates(run.root, settings_in_force(store, run_id).prompts)
    templates.replace(store, run_id, now)
    edited = [stage for stage in now if before.get(stage, now[stage]) != now[stage]]
    if changes := [f"prompts.{stage}: its text changed" for stage in edited]:
        words = "templates changed since the run last read them", "; ".join(changes)
        kind = EventKind.SETTINGS_CHANGED
        journal.append(store, run_id, kind, *words, Urgency.ATTENTION, changes=changes)
