"""A project with a few tasks, which an agent passes only under a certain rule."""

import sys
from pathlib import Path

from tallow.store import pending_edits, runs
from tallow.store.database import Store
from tests.support.history import begin_history

RULE = "Mend it properly.\n"


def with_tasks(project, count=6, **trials):
    """Commit `count` fixes, and give the project the agent of trial_agent.py."""
    names = [f"part_{letter}" for letter in "abcdefghijklmnop"[:count]]
    broken = {f"calc/{name}.py": "RIGHT = False\n" for name in names}
    begin_history(project, files=broken | {"AGENTS.md": "Work well.\n"})
    for name in names:
        test = f"from calc import {name}\n\n\ndef test_it():\n    assert {name}.RIGHT\n"
        files = {f"calc/{name}.py": "RIGHT = True\n", f"tests/test_{name}.py": test}
        project.commit(files, f"Put {name} right")
    agent = [sys.executable, "-I", "-S", str(Path(__file__).with_name("trial_agent.py"))]
    project.configure(
        agent={"command": [*agent, str(project.agent_folder)]}, trials={"max_trials": 24, **trials}
    )
    return project


def with_rule(project, text=RULE, name="AGENTS.md"):
    """Return the command that tries this text."""
    (draft := project.agent_folder / "draft.md").write_text(text)
    return "trial", "--file", f"{name}={draft}"


def put_on_trial(project):
    """Make the latest trial's comparison that of a night's pending edit."""
    with Store() as store:
        run = runs.get(store, project.status()["run"])
        about = f"add: {RULE}".strip(), "[]", "[]", "tasks", run.options.comparison
        pending_edits.add(store, pending_edits.StoredEdit(0, run.project_id, run.id, *about))
