import time

from tallow.budget.usage import Request, Usage
from tallow.runs.project import find_project
from tallow.store import journal, ledger, sessions
from tallow.store.database import Store
from tallow.views.editor.history import History
from tallow.views.editor.project_files import ProjectFiles
from tallow.views.editor.project_view import view_project


def test_the_dry_run_and_the_tooltip_forecast_from_the_projects_history(project):
    project.commit({"tasks.md": "".join(f"- [ ] T00{n} Story\n" for n in range(1, 9))})
    project.configure(stories={"review": False}, limits={"max_tokens_per_story": 10_000})
    assert "Too little history" in project.tallow("run", "--dry-run").stdout
    project.script({"T006:develop": [[{"spend": 1_000}, {"wait_for": "never"}]]})
    run_id = project.json("run", "--detach")["run"]
    project.wait_for_spend(1_500)

    forecast = project.json("run", "--dry-run")["forecast"]
    assert (forecast["weighted_low"], forecast["weighted_high"]) == (300, 300)
    assert forecast["suggested_story_cap"] == 130
    with Store() as store:
        earlier = Request("test", "1", Usage(), timestamp=time.time() - 290)
        ledger.record(store, sessions.of_run(store, run_id)[-1].id, earlier)
        history = History(find_project(project.root).id)
        tooltip = view_project(store, history, ProjectFiles(project.root)).status.tooltip
        assert journal.unshown(store, run_id) == []
    assert "The 3 to do will likely take 300 to 300 weighted tokens" in tooltip
    assert "weighted tokens a minute: about 4" in tooltip
