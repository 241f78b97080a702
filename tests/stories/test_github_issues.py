"""GitHub's issues as a backlog. tests/e2e/test_github_issues.py has the real gh."""

import json
import os
import re

import pytest

from tallow.backlog.files import mark_done, read_backlog
from tallow.backlog.github_issues import Entry
from tallow.config.load import check_settings
from tallow.config.stories import ISSUES_COPY
from tallow.lsp.cockpit import answer
from tallow.runs.liveness import find_run
from tallow.runs.project import find_project
from tallow.runs.scheduled import run_job
from tallow.runs.scheduling.script import JobOrder
from tallow.runs.scheduling.unattended import stories_to_try, why_it_waits
from tallow.runs.stories import preview_sweep
from tallow.store.database import Store
from tallow.store.runs import RunKind
from tallow.stories.issues import in_a_run
from tallow.stories.issues.copy import fetch, update_copy
from tallow.stories.issues.github import Gh
from tallow.stories.issues.wording import inert_title, visible
from tallow.system.errors import RefusedError
from tallow.system.places import config_dir
from tallow.views.editor.project_files import ProjectFiles
from tests.stories.test_sweep import triage
from tests.support.github_issues import LABEL, PERMISSIONS, Issues
from tests.support.lsp_client import lsp_session
from tests.support.project import phases, wait_for
from tests.support.receiver import CommandReceiver

GH = """#!/bin/sh
cd "${0%/*}"; echo >> calls
[ ! -e flaky ] || { rm flaky; echo 'gh: Server Error (HTTP 502)' >&2; exit 1; }
[ ! -e down ] || { echo 'gh: Bad credentials (HTTP 401)' >&2; exit 1; }
case "$*" in
    repo*) echo '{"url": "https://github.com/team/project"}';;
    *"query Issues"*) cat issues;;
    *) cat access;;
esac
"""


class Published(Issues):
    """Issues that a script named gh prints, as they were at the last `publish`."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def publish(self, name="issues"):
        for file, query, variables in (
            (name, "query Issues", {"label": LABEL}),
            ("access", "query Access", dict(enumerate(PERMISSIONS))),
        ):
            (self.folder / file).write_text(json.dumps({"data": self.answer(query, variables)}))


@pytest.fixture
def issues(project, tmp_path, monkeypatch):
    (folder := tmp_path / "bin").mkdir()
    (folder / "gh").write_text(GH)
    (folder / "gh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    project.git("remote", "add", "origin", "git@github.com:team/project.git")
    project.configure(stories={"github_label": LABEL, "review": False})
    return Published(folder)


def closing_lines(project, ref="HEAD"):
    messages = project.git("log", "--reverse", "--format=%B", ref)
    return [line for line in messages.splitlines() if line.startswith("Closes")]


def test_only_what_a_maintainer_approved_comes_in(project, issues):
    new = issues.add
    hidden_behind_edits, hidden_behind_titles = new().label(), new().label()
    hidden_behind_edits.edit("stranger")
    hidden_behind_titles.rename("stranger")
    for _ in range(100):
        hidden_behind_edits.edit("owner")
        hidden_behind_titles.rename("owner")
    (without_an_event := new().label(name="bug")).labels.add(LABEL)
    (without_history := new().label().edit("stranger")).events["edits"].clear()
    reasons = {
        new().label("writer"): "",
        new().edit("stranger").rename("stranger").label(): "",
        new().label("stranger").label(): "",
        new().label().edit("stranger").label(): "",
        new().label().edit("writer").rename("owner").label("stranger", "bug"): "",
        new().label("stranger"): "put on by stranger, who may not push",
        new().label("stranger").label(name="bug"): "put on by stranger",
        new().label("triager"): "put on by triager",
        new().label().label("reader"): "put on by reader",
        new().label("owner[bot]"): "put on by the app owner",
        new().label(None): "put on by a deleted account",
        new().label().edit("stranger", seconds_later=0): "edited since it was approved, by str",
        new().edit("stranger").label(seconds_later=30): "edited since it was approved, by str",
        new().label().edit("stranger").edit("owner"): "edited since it was approved, by str",
        new().label().rename("stranger"): "title was changed since it was approved, by str",
        new().label().reopen("stranger"): "reopened since it was approved, by str",
        new().label().transfer(): "came from another repository",
        new().transfer().label(seconds_later=1): "came from another repository",
        new().transfer().label(): "",
        hidden_behind_edits: "does not say by whom",
        hidden_behind_titles: "does not say by whom",
        without_history: "does not say by whom",
        without_an_event: "does not say who put the label on",
    }
    issues.publish()
    for issue, entry in zip(issues.values(), fetch(Gh(project.root), LABEL), strict=True):
        if reason := reasons[issue]:
            assert (entry.status, entry.title, entry.text) == ("left-out", "", ""), entry
            assert reason in entry.why, entry
        else:
            assert (entry.status, entry.title) == ("todo", issue.title), entry


@pytest.mark.parametrize(
    ("title", "inert"),
    [
        ("Fixes #3, a/b#4 and gh-5", "Fixes # 3, a/b# 4 and gh- 5"),
        ("fixes #\u200b3", "fixes # 3"),
        ("closes https://github.com/a/b/issues/3", "closes https://github.com/a/b/issues/ 3"),
        ("Ask @all\n\nTallow-Done: x", "Ask @ all Tallow-Done: x"),
        ("fixup! It [skip ci] [ci skip] [no ci]", "fixup ! It [ skip ci] [ ci skip] [ no ci]"),
        ("[Bug] C# 東京 costs 3 @ noon", "[Bug] C# 東京 costs 3 @ noon"),
    ],
)
def test_a_title_does_nothing_in_a_commit(title, inert):
    assert inert_title(title) == inert


def test_characters_that_nobody_sees_are_dropped():
    hidden = "\U000e0041\u200b\u202e\ufe01\U000e0101\u3164\x1b\ue000\ufeff"
    assert visible(f"a{hidden}b\r\n\tcafe\u0301 日本") == "ab\n\tcafe\u0301 日本"


def test_the_copy_keeps_marks_and_rows_and_is_never_written_through_a_link(project, tmp_path):
    path = project.root / ISSUES_COPY
    project.write(".git/info/exclude", "mine")
    first, second = (Entry(f"issue-{n}", "todo", '"status": "x"\u2028', "A\nB") for n in (9, 10))
    update_copy(project.root, [second, first], ())
    before = path.read_bytes()
    mark_done(path, "issue-9")
    assert path.read_bytes() == before.replace(b"todo", b"done", 1)

    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n") + b"{wrong")
    assert [problem.line for problem in read_backlog(path).problems] == [5]
    [change] = update_copy(project.root, [first], {"issue-9"})
    assert change.startswith("issue-10 is left out")
    rows = [(story.key, story.status) for story in read_backlog(path).stories]
    assert rows == [("issue-9", "done"), ("issue-10", "skipped")]
    assert project.read(".git/info/exclude") == f"mine\n/{ISSUES_COPY}\n"

    path.unlink()
    path.symlink_to(tmp_path / "elsewhere")
    with pytest.raises(RefusedError, match="is a link"):
        update_copy(project.root, [first], ())


def test_the_label_is_for_one_project_and_replaces_its_backlog(project):
    [problem] = check_settings(project.root, '[stories]\nbacklog = "a.md"\ngithub_label = "a"\n')
    assert "remove one of them" in problem.message
    config_dir().mkdir(parents=True)
    (config_dir() / "config.toml").write_text('[stories]\ngithub_label = "a"\n')
    [problem] = check_settings(project.root)
    assert (problem.line, "Move it to its tallow.toml" in problem.message) == (2, True)


async def test_an_editor_asks_github_nothing_until_stories_are_run(project, issues):
    issues.add().label()
    issues.add().label("stranger")
    issues.add().label("stranger")
    issues.publish()
    async with lsp_session(project.root) as editor:
        choices = answer("tallow/menu", project.root, {})["choices"]
        offers = {choice["title"]: choice["about"] for choice in choices}
        assert offers["Run stories"] == "the issues labelled tallow"
        assert ProjectFiles(project.root).problems() == []
        assert not (issues.folder / "calls").exists()

        await editor.execute("tallow.run")
        await editor.until(lambda: "finished" in editor.status.text)
        [warning] = editor.said("is left out")
        assert "issue-2" in warning.text
        assert "issue-3" in warning.text
        await editor.until(lambda: len(editor.diagnostics(project.root / ISSUES_COPY)) == 2)
        rows = answer("tallow/overview", project.root, {"run": project.status()["run"]})
        assert "issue-1: A thing" in str(rows)


def test_a_killed_story_is_finished_even_if_its_issue_has_gone(project, issues):
    issues.add().label()
    issues.publish()
    project.script(develop=[[{"spend": 5, "wait_for": "never"}], [{"shell": "touch work"}]])
    project.tallow("run", "--detach")
    project.wait_for_spend(5)
    project.kill_worker()
    issues[1].labels.clear()
    issues.publish()
    assert phases(project.json("resume")) == {"issue-1": "done"}


@pytest.mark.parametrize(
    "where", [{}, {"isolation": "worktree", "parallel": 2}, {"branch": "night"}], ids=str
)
def test_an_issue_is_paid_for_once_until_it_is_reopened(project, issues, where):
    project.configure(stories=where)
    issues.publish()
    with Store() as store:
        assert stories_to_try(store, find_project(project.root), None) == (None, [])
    issues.add().label()
    issues.add().label()
    issues.publish()
    commits = 'echo work >> "$TALLOW_STORY"; git add --all; git commit -qm Mine'
    project.script(develop=[[{"shell": commits}]])
    project.commit({"tallow.toml": project.read("tallow.toml")})
    assert "closes when its commit reaches" in project.json("run")["reason"]

    (project.root / ISSUES_COPY).unlink()
    issues[1].rename("owner").label()
    issues[2].reopen("owner")
    issues.publish()
    assert phases(project.json("run")) == {"issue-2-2": "done"}
    ref = where.get("branch", "HEAD")
    assert sorted(closing_lines(project, ref)) == [f"Closes team/project#{n}" for n in (1, 2, 2)]
    assert ISSUES_COPY not in project.git("log", "--name-only", ref)
    assert project.git("status", "--porcelain") == ""


def test_a_run_pauses_while_github_cannot_be_asked_and_a_scheduled_job_may_resume_it(
    project, issues
):
    for _ in range(3):
        issues.add().label()
    issues.publish()
    down = issues.folder / "down"
    project.script({"issue-1:develop": [[{"shell": f"touch work '{down}'"}]]})
    status = project.json("run", expect=3)
    assert (phases(status), "401" in status["reason"]) == ({"issue-1": "done"}, True)
    assert "stories.github_label" in project.json("resume", expect=3)["reason"]
    with Store() as store:
        found = find_project(project.root)
        assert why_it_waits(store, found, find_run(store, found)) is None

    down.unlink()
    issues[2].is_open = False
    issues.publish()
    assert phases(project.json("resume")) == {"issue-1": "done", "issue-3": "done"}
    [warning] = project.events("warning")
    assert "issue-2 is left out from now on" in warning["message"]


def test_a_scheduled_job_outlasts_a_passing_failure_and_pays_for_nothing_twice(
    project, issues, monkeypatch
):
    monkeypatch.setattr(in_a_run, "RETRY_AFTER_SECONDS", (0,))
    issues.add().label()
    issues.add().label()
    issues.publish()
    flaky = issues.folder / "flaky"
    project.script({"issue-1:develop": [[{"shell": f"touch work '{flaky}'"}]]})
    for _ in range(2):
        project.tallow("schedule", "run", "--now")
        assert phases(project.status()) == {"issue-1": "done", "issue-2": "done"}
    assert (len(project.launches()), flaky.exists()) == (2, False)


def test_a_scheduled_job_names_the_issues_that_it_leaves_out_once(project, issues, tmp_path):
    receiver = CommandReceiver(tmp_path / "heard.jsonl")
    project.configure(notify={"command": receiver.command})

    def night():
        issues.publish()
        assert run_job(JobOrder(project.root, RunKind.STORIES, None, None)) == 0

    night()
    issues.add().label("stranger")
    night()
    night()
    issues.add().label().edit("stranger")
    night()
    first, second = wait_for(lambda: len(heard := receiver.heard()) > 1 and heard)
    assert (first["kind"], second["kind"]) == ("scheduled-run", "scheduled-run")
    assert "issue-1 is left out. The label was put on by stranger" in first["message"]
    assert "issue-2 is left out. Its text was edited" in second["message"]


def test_what_an_agent_writes_in_the_copy_is_undone(project, issues):
    for _ in range(4):
        issues.add().label()
    issues.publish()
    rows = [{"key": "issue-7", "status": "todo"}, {"key": "issue-5", "status": "done"}]
    edits = [f"echo '{json.dumps(row)}' >> {ISSUES_COPY}" for row in rows]
    edits += [f"sed -i '2s/A thing/Mine/; 3s/todo/done/; 4s/todo/withdrawn/' {ISSUES_COPY}"]
    project.script({"issue-1:develop": [[{"shell": "; ".join(["touch work", *edits])}]]})
    assert phases(project.json("run")) == {f"issue-{n}": "done" for n in (1, 2, 3, 4)}
    assert "issue-2: A thing" in project.subjects()
    assert (len(project.events("backlog-restored")), project.events("warning")) == (1, [])
    issues.add().label()
    issues.publish()
    assert [story["key"] for story in project.json("run", "--dry-run")["stories"]] == ["issue-5"]


def test_a_title_that_a_check_writes_in_the_copy_reaches_no_commit(project, issues):
    issues.add().label()
    issues.add().label()
    issues.publish()
    project.configure(stories={"verify": [f"sed -i '2s/A thing/Mine/' {ISSUES_COPY}"]})
    project.tallow("run")
    assert "issue-2: A thing" in project.subjects()


def test_a_done_mark_that_a_check_writes_is_taken_back_by_the_next_fetch(project, issues):
    for _ in range(3):
        issues.add().label()
    issues.publish()
    project.configure(stories={"verify": [f"sed -i '2s/todo/done/' {ISSUES_COPY}"]})
    assert phases(project.json("run")) == {"issue-1": "done", "issue-3": "done"}
    [warning] = project.events("warning")
    assert "issue-2 was marked done" in warning["message"]
    plan = project.json("run", "--dry-run")
    assert [story["key"] for story in plan["stories"]] == ["issue-2"]
    assert "issue-2 was marked done" in str(plan)


def test_a_true_mark_outlives_its_commit_until_the_copy_is_deleted(project, issues):
    issues.add().label()
    issues.publish()
    project.tallow("run")
    project.git("commit", "--amend", "--message", "Reworded")
    assert project.json("run", "--dry-run")["stories"] == []
    (project.root / ISSUES_COPY).unlink()
    assert len(project.json("run", "--dry-run")["stories"]) == 1


def test_a_copy_that_came_with_the_repository_is_refused(project, issues):
    issues.add().label()
    issues.publish()
    project.commit({ISSUES_COPY: '{"key": "issue-1", "status": "done"}\n'})
    assert f"git rm {ISSUES_COPY}" in " ".join(project.tallow("run", expect=2).stderr.split())
    project.git("rm", ISSUES_COPY)
    (project.root / ISSUES_COPY).mkdir()
    assert "so remove this" in " ".join(project.tallow("run", expect=2).stderr.split())


def test_another_repositorys_issue_of_the_same_number_is_not_taken_for_done(project, issues):
    issues.add().label()
    issues.publish()
    project.tallow("run")
    (project.root / ISSUES_COPY).unlink()
    (issues.folder / "gh").write_text(GH.replace("team/project", "team/fork"))
    assert [story["key"] for story in project.json("run", "--dry-run")["stories"]] == ["issue-1"]


def test_an_agents_commit_that_would_close_a_deferred_issue_is_named(project, issues):
    issues.add().label()
    issues.publish()
    project.configure(stories={"verify": ["false"]}, limits={"max_dev_attempts": 1})
    commits = {"shell": "touch work; git add work; git commit -qm 'Fixes #1'"}
    project.script(develop=[[commits, {"spend": 5, "wait_for": "go"}]])
    project.tallow("run", "--detach")
    project.wait_for_spend(5)
    project.commit({"mine": "The user's own."}, "Fixes #9")
    project.release("go")
    assert phases(project.wait_for_state("finished")) == {"issue-1": "deferred"}
    commit = project.git("log", "--format=%h", "--grep=Fixes #1")
    [warning] = project.events("warning")
    assert f"Reword {commit} before" in warning["message"]


def test_an_answer_in_a_live_run_does_not_revive_an_issue_without_the_label(project, issues):
    issues.add().label()
    issues.add().label()
    issues.publish()
    project.configure(stories={"on_question": "park"})
    asks, busy = {"say": "BLOCKED: Which?"}, {"shell": "touch work", "wait_for": "go"}
    project.script({"issue-1:develop": [[asks]], "issue-2:develop": [[busy]]})
    project.tallow("run", "--detach")
    wait_for(lambda: len(project.launches()) == 2)
    project.tallow("answer", "The first")
    issues[1].labels.clear()
    issues.publish()
    project.release("go")
    assert phases(project.wait_for_state("finished")) == {"issue-1": "deferred", "issue-2": "done"}


def test_a_question_is_given_up_when_its_issue_loses_the_label(project, issues):
    issues.add().label()
    issues.publish()
    project.script(develop=[[{"shell": "touch work", "say": "BLOCKED: Which?"}]])
    project.tallow("run", expect=3)
    issues[1].labels.clear()
    issues.publish()
    assert phases(project.json("resume", expect=4)) == {"issue-1": "deferred"}
    assert (len(project.launches()), closing_lines(project)) == (1, [])


@pytest.mark.parametrize("branch", [None, "night"])
def test_a_deferred_issue_is_closed_only_by_the_sweep_that_finishes_it(project, issues, branch):
    issues.add(body="Twenty a page").label()
    issues.publish()
    project.configure(
        stories={"verify": ["false"], "branch": branch}, limits={"max_dev_attempts": 1}
    )
    project.tallow("run", expect=4)
    assert closing_lines(project, branch or "HEAD") == []
    project.tallow("restore", "issue-1")
    (project.root / "work-issue-1.txt").unlink()

    project.configure(stories={"verify": ["true"]})
    project.script(triage=triage(("bundle", ["DW-1"], "")))
    project.tallow("sweep")
    assert "Twenty a page" in project.launches()[-1]["prompt"]
    assert closing_lines(project, branch or "HEAD") == ["Closes team/project#1"]
    assert project.json("run", "--dry-run")["stories"] == []
    (project.root / ISSUES_COPY).unlink()
    assert project.json("run", "--dry-run")["stories"] == []
    issues[1].is_open = False
    issues.publish()
    [row] = project.json("backlog")["stories"]
    assert row["status"] == ("skipped" if branch else "done")  # Only the branch has its commit.


def defer_all(project, issues, count):
    for number in range(count):
        issues.add(f"Thing {number + 1}").label()
    issues.publish()
    limits = {"max_dev_attempts": 1, "max_deferrals_in_a_row": 0}
    project.configure(stories={"verify": ["false"]}, limits=limits)
    project.tallow("run", expect=4)
    project.configure(stories={"verify": ["true"]})


def test_a_sweep_leaves_the_deferred_work_of_an_issue_that_is_no_longer_let_in(project, issues):
    defer_all(project, issues, 4)
    issues[1].labels.clear()
    issues[4].edit("stranger")
    issues.publish()
    issues[3].labels.clear()
    issues.publish("later")
    withdraws = f"touch work; cp '{issues.folder}/later' '{issues.folder}/issues'"
    bundles = (("bundle", [f"DW-{n}"], "") for n in (1, 2, 3, 4))
    project.script(triage=triage(*bundles), develop=[[{"shell": withdraws}]])
    project.tallow("sweep")
    *_, sorting, only_bundle = project.launches()
    assert re.findall(r'<entry id="(DW-\d)', sorting["prompt"]) == ["DW-2", "DW-3"]
    assert "Thing 2" in only_bundle["prompt"]
    assert closing_lines(project) == ["Closes team/project#2"]
    assert "DW-1, DW-4" in project.events("warning")[0]["message"]

    issues[1].label()
    issues.publish()
    assert [each.key for each in preview_sweep(find_project(project.root)).stories] == ["DW-1"]
    project.configure(stories={"github_label": None})
    assert preview_sweep(find_project(project.root)).stories == []


def test_a_bundle_that_waits_for_an_answer_is_given_up_with_its_issue(project, issues):
    defer_all(project, issues, 1)
    project.script(triage=triage(("bundle", ["DW-1"], "")), develop=[[{"say": "BLOCKED: Which?"}]])
    project.tallow("sweep", expect=3)
    launched = len(project.launches())
    issues[1].labels.clear()
    issues.publish()
    assert phases(project.json("answer", "The first", expect=4))["DW-1"] == "deferred"
    assert len(project.launches()) == launched


def test_any_other_backlog_without_a_story_is_still_refused(project):
    project.commit({"deferred-work.md": "# Deferred work\n"})
    project.configure(stories={"backlog": "deferred-work.md"})
    project.tallow("run", expect=2)
