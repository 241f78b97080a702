import json

import pytest

from tests.support.project import ONE_STORY, TWO_STORIES

STRUCTURED = "".join(
    f"### DW-{n}: Entry {n}\nreason: Later.\nstatus: open\n\n" for n in range(1, 7)
)
LEDGER = (
    f"# Deferred\n\n{STRUCTURED}## Deferred from: review (2026-01-02)\n\n- **Loose item**: tidy\n"
)


def triage(*rulings):
    listed = [{"action": action, "ids": ids, "note": note} for action, ids, note in rulings]
    return [[{"spend": 5, "say": json.dumps({"triage": listed})}]]


def still_open(project):
    entries = project.json("backlog", "deferred-work.md")["stories"]
    return [entry["key"] for entry in entries if entry["status"] == "todo"]


@pytest.fixture
def sweep(project):
    project.commit({"deferred-work.md": LEDGER})
    project.configure(stories={"review": False})
    return project


@pytest.mark.parametrize("isolation", ["none", "worktree"])
def test_each_ruling_has_its_effect_and_entries_close_in_place(sweep, isolation):
    loose = still_open(sweep)[-1]
    sweep.configure(stories={"isolation": isolation})
    sweep.script(
        triage=triage(
            ("resolved", ["DW-1"], "Fixed long ago"),
            ("bundle", ["DW-2", loose, "DW-99"], "Tidy up"),
            ("blocked", ["DW-3"], "Upstream"),
            ("skip", ["DW-4"], "Not now"),
            ("decision", ["DW-5"], "Tabs or spaces?"),
        )
    )
    assert "Tabs or spaces?" in sweep.json("sweep", expect=3)["reason"]
    assert still_open(sweep) == ["DW-3", "DW-4", "DW-5", "DW-6"]
    report = sweep.tallow("report").stdout
    assert all(part in report for part in ("Sweep of", "1 done.", "DW-5 asks: Tabs", "\nTriage "))
    assert "Loose item" in sweep.launches()[1]["prompt"]
    assert sweep.json("answer", "Spaces")["state"] == "finished"
    assert "Their answer: Spaces" in sweep.launches()[2]["prompt"]
    assert still_open(sweep) == ["DW-3", "DW-4", "DW-6"]
    assert sweep.subjects()[2:] == [
        "Close deferred work that is resolved",
        "DW-2: Tidy up",
        "DW-5: Entry 5",
    ]
    assert sweep.git("status", "--porcelain") == "?? tallow.toml"


def test_a_bundle_that_passes_the_cap_warns_once_and_a_deferred_one_stays_open(sweep):
    sweep.configure(limits={"max_tokens_per_story": 150}, stories={"verify": ["false"]})
    sweep.script(triage=triage(("bundle", ["DW-2", "DW-3"], "Tidy up")))
    bundle = sweep.json("sweep", expect=4)["stories"][-1]
    assert (bundle["phase"], bundle["token_budget_warned"]) == ("deferred", True)
    assert [event["story"] for event in sweep.events("token-budget-exceeded")] == ["DW-2"]
    assert sweep.read("deferred-work.md") == LEDGER


def test_a_deferred_bundle_stays_open_whatever_its_agent_marked(sweep):
    sweep.configure(stories={"verify": ["false"]})
    closing = "touch work; sed -i '/DW-[23]/,/^$/s/: open/: done/' deferred-work.md"
    sweep.script(triage=triage(("bundle", ["DW-2", "DW-3"], "")), develop=[[{"shell": closing}]])
    sweep.tallow("sweep", expect=4)
    assert sweep.read("deferred-work.md") == LEDGER
    assert sweep.events("others-marked-done") == []


@pytest.mark.parametrize("tracked", [True, False])
def test_the_users_edit_of_the_backlog_is_no_obstacle_and_is_never_rolled_back(sweep, tracked):
    if not tracked:
        sweep.git("rm", "-q", "--cached", "tasks.md")
        sweep.git("commit", "-qm", "Untrack")
    sweep.write("tasks.md", TWO_STORIES)
    sweep.configure(stories={"verify": ["false"]}, limits={"max_dev_attempts": 1})
    edits = [[{"shell": "touch work; echo '- [ ] An idea' >> tasks.md"}]]
    sweep.script(triage=triage(("bundle", ["DW-2"], "")), develop=edits)
    sweep.tallow("sweep", expect=4)
    assert sweep.read("tasks.md") == f"{TWO_STORIES}- [ ] An idea\n"
    assert bool(sweep.git("ls-files", "tasks.md")) == tracked


@pytest.mark.parametrize("isolation", ["none", "worktree"])
@pytest.mark.parametrize(("ruling", "box"), [("bundle", "[x]"), ("resolved", "[ ]")])
def test_a_bundle_that_finishes_a_deferred_story_marks_it(project, isolation, ruling, box):
    project.commit({"tasks.md": (backlog := "- [ ] T001 Page\n  - Twenty a page\n")})
    project.configure(stories={"verify": ["false"], "isolation": isolation})
    project.tallow("run", expect=4)
    project.configure(stories={"verify": ["true"]})
    project.script(triage=triage((ruling, ["DW-1"], "")))
    project.tallow("sweep")
    assert project.read("tasks.md") == backlog.replace("[ ]", box)
    assert project.git("status", "--porcelain") == "?? tallow.toml"
    if ruling == "bundle":
        assert all("Twenty a page" in launch["prompt"] for launch in project.launches()[-2:])


@pytest.mark.parametrize("isolation", ["none", "worktree"])
@pytest.mark.parametrize(("verify", "code", "box"), [("true", 0, "[x]"), ("false", 4, "[ ]")])
def test_only_tallow_marks_the_story_behind_a_bundle(project, isolation, verify, code, box):
    project.configure(stories={"verify": ["false"], "isolation": isolation})
    for _ in range(2):
        project.tallow("run", expect=4)
    project.configure(stories={"verify": [verify]})
    ticking = [[{"shell": "touch work; sed -i 's/ ]/x]/' tasks.md"}]]
    project.script(triage=triage(("bundle", ["DW-1"], "")), develop=ticking)
    project.tallow("sweep", expect=code)
    assert project.read("tasks.md") == ONE_STORY.replace("[ ]", box)
    assert still_open(project) == (["DW-1", "DW-2"] if code else [])
    assert project.events("others-marked-done") == []


def test_a_worktree_lands_no_tick_and_its_new_entries_are_saved(sweep):
    sweep.configure(stories={"isolation": "worktree"})
    edits = "touch work; sed -i 's/ ]/x]/' tasks.md; echo '- **A lead**' >> deferred-work.md"
    sweep.script(triage=triage(("bundle", ["DW-2"], "")), develop=[[{"shell": edits}]])
    sweep.tallow("sweep")
    [event] = sweep.events("notes-saved")
    assert "A lead" in sweep.git("show", f"{event['ref']}:deferred-work.md")
    assert sweep.read("tasks.md") == ONE_STORY


def test_a_bundle_is_given_the_storys_spec_and_an_untracked_backlog_is_marked(project):
    project.commit({"T001.md": "The plan."})
    project.git("rm", "-q", "--cached", "tasks.md")
    project.git("commit", "-qm", "Untrack")
    project.configure(stories={"verify": ["false"], "isolation": "worktree"})
    project.tallow("run", expect=4)
    project.configure(stories={"verify": ["true"]})
    project.script(triage=triage(("bundle", ["DW-1"], "")))
    project.tallow("sweep")
    assert "T001.md first" in project.launches()[-1]["prompt"]
    assert "[x]" in project.read("tasks.md")
    assert project.git("status", "--porcelain", "--untracked-files=no") == ""


def test_a_bundle_marks_no_story_whose_plan_was_never_seen(project):
    listed = "- {id: a, title: T, description: D, spec_checkpoint: true}\n"
    project.commit({"stories.yaml": listed})
    project.tallow("run", expect=4)
    project.script(triage=triage(("bundle", ["DW-1"], "")))
    project.tallow("sweep")
    assert project.json("backlog")["stories"][0]["status"] == "todo"


def test_an_unanswered_decision_pauses_once_and_stays_open(sweep):
    sweep.script(triage=triage(("decision", ["DW-1"], "Which?")))
    sweep.tallow("sweep", expect=3)
    sweep.tallow("resume")
    assert "DW-1" in still_open(sweep)


def test_an_unreadable_triage_closes_nothing_and_its_edits_are_undone(sweep):
    sweep.script(triage=[[{"shell": "touch stray", "say": "All resolved!"}]])
    assert "no readable result" in sweep.json("sweep", expect=3)["reason"]
    assert sweep.git("status", "--porcelain") == "?? tallow.toml"
    assert sweep.git("ls-tree", "--name-only", sweep.events("triage-edits")[0]["ref"], "stray")

    sweep.write("mine.py", "typed during the pause")
    assert "mine.py" in sweep.json("resume", expect=3)["reason"]
    assert sweep.read("mine.py") == "typed during the pause"


def test_with_nothing_deferred_nothing_is_spent(project):
    assert project.json("sweep")["reason"] == "No deferred work is open"
    assert project.launches() == []
