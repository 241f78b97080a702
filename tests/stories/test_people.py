import json
import os

import pytest

from tests.support.project import TWO_STORIES, wait_for

BOARD = "development_status:\n  1-1-a: backlog\n  1-2-b: backlog\n  2-1-c: backlog\n"
STORIES_YAML = """\
- {id: a, title: First, description: Do a., spec_checkpoint: true, done_checkpoint: true}
- {id: b, title: Second, description: Do b., done_checkpoint: true, closes_deferred: [DW-1]}
"""
ENTRY = "### DW-{}: {}\nreason: Later.\nstatus: open\n\n"


def done(status):
    return [story["key"] for story in status["stories"] if story["phase"] == "done"]


@pytest.mark.parametrize(("pause_after", "done_first"), [("story", 1), ("epic", 2)])
def test_a_run_can_pause_after_a_story_or_an_epic(project, pause_after, done_first):
    project.commit({"sprint-status.yaml": BOARD})
    project.configure(
        stories={"backlog": "sprint-status.yaml", "pause_after": pause_after, "review": False}
    )
    assert len(done(project.json("run", expect=3))) == done_first
    assert len(done(project.json("resume", expect=None))) == done_first + 1


def test_stories_yaml_pauses_after_the_plan_and_after_the_commit_but_not_at_the_end(project):
    project.commit(
        {"s/stories.yaml": STORIES_YAML, "s/SPEC.md": "", "deferred-work.md": ENTRY.format(1, "B")}
    )
    project.configure(stories={"backlog": "s/stories.yaml", "review": False})
    spec = r"---\nstatus: ready-for-dev\n---\nPLAN\n"
    plan = f"mkdir s/stories; printf -- '{spec}' > s/stories/a-first.md"
    project.script(plan=[[{"shell": plan}]])
    assert "a-first.md" in project.json("run", expect=3)["reason"]
    assert done(project.json("resume", expect=3)) == ["a"]
    assert "a-first.md" in project.launches()[1]["prompt"]
    assert done(project.json("resume")) == ["a", "b"]
    assert project.read("s/stories/a-first.md") == "---\nstatus: done\n---\nPLAN\n"
    assert "status: done" in project.git("show", "HEAD:deferred-work.md")


def test_an_answer_reaches_the_next_session_and_the_review(project):
    project.script(develop=[[{"shell": "touch work", "say": "BLOCKED: which port?"}]], repair=[[]])
    assert project.json("run", expect=3)["questions"] == [
        {"key": "T001", "question": "which port?", "answer": None}
    ]
    assert done(project.json("answer", "Port 6543")) == ["T001"]
    assert ["Port 6543" in launch["prompt"] for launch in project.launches()] == [False, True, True]
    assert "Nothing is asked" in project.tallow("answer", "Again", expect=2).stderr


def test_a_story_that_depends_on_a_deferred_one_is_not_started(project):
    project.commit({"tasks.md": TWO_STORIES.replace("second thing", "rest (depends on T001)")})
    project.configure(stories={"verify": ["false"]}, limits={"max_dev_attempts": 1})
    assert "T002 (it depends on T001)" in project.json("run", expect=4)["reason"]
    assert "depends on T001" in project.tallow("run", "--story", "T002", expect=2).stderr
    project.configure(stories={"verify": ["true"], "review": False})
    assert done(project.json("run")) == ["T001", "T002"]
    assert "status: open" not in project.read("deferred-work.md")


def test_a_prd_runs_by_priority(project):
    rows = [
        {"id": key, "title": key, "priority": rank, "passes": False}
        for key, rank in (("A", 2), ("B", 1))
    ]
    project.commit({"prd.json": json.dumps({"userStories": rows})})
    project.configure(stories={"backlog": "prd.json", "review": False})
    assert done(project.json("run")) == ["B", "A"]


@pytest.mark.parametrize(
    ("status", "code", "word"),
    [("blocked", 3, "backlog"), ("awaiting-operator", 0, "awaiting-operator")],
)
def test_the_result_that_a_skill_leaves_in_the_spec_decides(project, status, code, word):
    project.commit({"sprint-status.yaml": BOARD})
    project.configure(stories={"backlog": "sprint-status.yaml", "review": False})
    spec = f"printf -- '---\\nstatus: {status}\\n---\\n' > spec-1-1-a.md"
    project.script(develop=[[{"shell": f"touch work; {spec}"}]])
    project.tallow("run", "--max-stories", "1", expect=code)
    assert f"1-1-a: {word}\n" in project.read("sprint-status.yaml")


def test_the_reviewer_can_be_another_agent(project):
    reviewer = ["echo", '{"verdict": "escalate", "findings": ["From the other agent"]}']
    project.configure(agent={"review": {"command": reviewer}})
    assert "From the other agent" in project.json("run", expect=3)["reason"]


def test_with_no_editor_open_the_desktop_is_told(project, monkeypatch):
    told, notifier = project.agent_folder / "told", project.agent_folder / "notify-send"
    notifier.write_text(f'#!/bin/sh\necho "$@" > {told}\n')
    notifier.chmod(0o755)
    monkeypatch.setenv("PATH", f"{notifier.parent}:{os.environ['PATH']}")
    project.script(develop=[[{"say": "BLOCKED: <b>which</b> port?"}]])
    project.tallow("run", expect=3)
    assert "&lt;b&gt;which&lt;/b&gt; port?" in wait_for(lambda: told.exists() and told.read_text())


def test_a_spec_that_said_blocked_goes_on_once_answered(project):
    project.commit({"s/stories.yaml": "- {id: a, title: First, description: Do a.}\n"})
    project.configure(stories={"backlog": "s/stories.yaml", "review": False})
    spec = r"mkdir s/stories; printf -- '---\nstatus: blocked\n---\n' > s/stories/a-first.md"
    project.script(develop=[[{"shell": spec}]], repair=[[{"shell": "touch work"}]])
    project.tallow("run", expect=3)
    assert done(project.json("answer", "Go on")) == ["a"]
    assert project.read("s/stories/a-first.md") == "---\nstatus: done\n---\n"
