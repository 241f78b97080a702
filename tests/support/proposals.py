"""A night's proposals, put straight into the real store."""

import json

from tallow.store import nights, proposals, runs
from tallow.store.database import Store
from tallow.store.nights import PastNight
from tests.support.past import Past

NOTES = "# Notes\n"


def propose(project, **rules):
    """Stage a night that adds each rule to the file NAME.md, and return its id."""
    with Store() as store:
        past = Past(store, project)
        run = runs.get(store, past.run("night"))
        number = len(nights.history(store, past.project_id)) + 1
        nights.record(store, PastNight(run.id, run.project_id, number, "accept_new_best", 0, 1))
        past.end()
        for name, rule in rules.items():
            file = f"{name}.md"
            project.write(file, NOTES)
            edits = json.dumps([{"op": "add", "content": rule, "anchor": ""}])
            more = {"edits_json": edits, "confirmed": True}
            proposals.add(store, run, kind="memory", name=file, path=file, **more)
    return run.id
