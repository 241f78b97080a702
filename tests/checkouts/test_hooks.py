import os
import re
from pathlib import Path

import psutil
import pytest

from tests.support.project import ONE_STORY, TWO_STORIES, phases, wait_for

UNTIDY = [[{"spend": 100, "shell": "echo untidy > work"}]]
TIDY_UP = "grep -q untidy work || exit 0; echo tidy > work"
FORMATTERS = {
    "fails": f"{TIDY_UP}; exit 1",
    "stages": f"{TIDY_UP}; git add work",
    "stages nothing": TIDY_UP,
}
CONVENTIONAL = """head -n 1 "$1" | grep -Eq '^(feat|chore): [^A-Z].*[^.]$' || exit 1
! grep -Eq '.{101}' "$1"
"""


@pytest.fixture
def project(project):
    project.configure(stories={"review": False})
    return project


@pytest.mark.parametrize("formatter", FORMATTERS)
def test_what_a_hook_reformats_is_verified_again_and_costs_no_session(either_isolation, formatter):
    project, checked = either_isolation, either_isolation.agent_folder / "checked"
    project.hook("pre-commit", FORMATTERS[formatter])
    project.configure(stories={"verify": [f"cat work >> {checked}"]})
    project.script(develop=UNTIDY)
    project.tallow("run")
    assert project.stages() == ["T001:develop"]
    assert checked.read_text().split() == ["untidy", "tidy"]
    assert project.git("show", "HEAD:work") == "tidy"
    assert project.subjects() == ["Start", "T001: Add the first thing"]
    assert project.git("status", "--porcelain") == "?? tallow.toml"


@pytest.mark.parametrize("formatter", FORMATTERS)
def test_work_that_a_hook_breaks_is_never_committed(either_isolation, formatter):
    project = either_isolation
    project.hook("pre-commit", FORMATTERS[formatter])
    project.configure(stories={"verify": ["grep untidy work"]}, limits={"max_dev_attempts": 1})
    project.script(develop=UNTIDY)
    [story] = project.json("run", expect=4)["stories"]
    assert story["reason"].startswith("After a hook changed files")
    assert project.subjects() == ["Start", "Defer T001"]
    assert project.read("tasks.md") == ONE_STORY


def test_a_hook_that_stamps_every_commit_runs_once(either_isolation):
    project = either_isolation
    project.hook("pre-commit", "echo x >> stamp; git add stamp")
    project.tallow("run")
    assert project.git("show", "HEAD:stamp") == "x"
    assert project.git("status", "--porcelain") == "?? tallow.toml"


def test_a_hook_that_reformats_the_backlog_lets_the_mark_through(either_isolation):
    project = either_isolation
    project.hook("pre-commit", "grep -q '^-' tasks.md || exit 0; sed -i 's/^-/*/' tasks.md; exit 1")
    project.tallow("run")
    assert project.git("show", "HEAD:tasks.md").endswith("* [x] T001 Add the first thing")


@pytest.mark.parametrize("looks_at", ["git diff --cached", "cat work"])
def test_a_hook_that_rejects_the_work_sends_its_output_to_a_repair(either_isolation, looks_at):
    project = either_isolation
    project.hook("pre-commit", f"{looks_at} | grep -q untidy || exit 0; echo E$((6*7)); exit 1")
    repair = "grep untidy work && grep -F '[ ] T001' tasks.md && echo good > work"
    project.script(develop=UNTIDY, repair=[[{"shell": repair}]])
    assert phases(project.json("run")) == {"T001": "done"}
    assert "E42" in project.launches()[1]["prompt"]
    assert project.git("show", "HEAD:work") == "good"


def test_work_that_a_hook_goes_on_rejecting_costs_one_story(either_isolation):
    project = either_isolation
    project.commit({"tasks.md": TWO_STORIES})
    project.hook("pre-commit", "test ! -e work-T001.txt")
    assert phases(project.json("run", expect=4)) == {"T001": "deferred", "T002": "done"}
    assert "pre-commit hook failed" in project.git("show", "HEAD:deferred-work.md")
    assert "[ ] T001" in project.read("tasks.md")


@pytest.mark.parametrize("hook", ["pre-commit", "prepare-commit-msg", "commit-msg"])
def test_a_hook_that_no_repair_could_satisfy_pauses_for_free(either_isolation, hook):
    project = either_isolation
    project.hook(hook, "echo not today; exit 1")
    reason = project.json("run", expect=3)["reason"]
    assert "not today" in reason
    assert ("commit_subject" in reason) == (hook == "commit-msg")
    assert project.read("tasks.md") == ONE_STORY
    project.hook(hook, "")
    project.tallow("resume")
    assert project.stages() == ["T001:develop"]
    assert project.git("show", "HEAD:work-T001.txt") == "work"


def test_every_commit_passes_a_conventional_commit_hook(either_isolation):
    project, long_key = either_isolation, "A-" + "1" * 3 + "-x" * 40
    project.commit(
        {
            "prd.json": '{"userStories": [{"id": "A", "title": "Add $HOME.", "passes": false},'
            f'{{"id": "{long_key}", "title": "Fail", "passes": false}}]}}'
        }
    )
    project.hook("commit-msg", CONVENTIONAL)
    project.configure(
        stories={"commit_subject": "feat: {title}", "verify": ["! ls work-A-*"]},
        limits={"max_dev_attempts": 1},
    )
    project.tallow("run", expect=4)
    assert project.subjects()[2] == "feat: add $HOME"
    assert project.subjects()[3].startswith("chore: defer A-111")


def test_a_subject_is_written_as_set_unless_a_hook_objects(project):
    project.configure(stories={"commit_subject": "feat({key}): {title}"})
    project.tallow("run")
    assert project.subjects()[1] == "feat(T001): Add the first thing"


def test_a_subject_with_an_unknown_field_is_refused_with_its_line(project):
    project.configure(stories={"commit_subject": "feat: {name}"})
    assert re.search(r"tallow.toml:\d.*commit_subject", project.tallow("run", expect=2).stderr)


def test_a_deferral_that_a_hook_rejects_is_left_uncommitted_and_the_run_goes_on(either_isolation):
    project = either_isolation
    project.commit({"tasks.md": TWO_STORIES})
    project.hook("commit-msg", 'grep -q ^T0 "$1"')
    project.configure(stories={"verify": ["test ! -e work-T001.txt"]})
    assert phases(project.json("run", expect=4)) == {"T001": "deferred", "T002": "done"}
    assert len(project.events("deferral-not-committed")) == 1
    assert "story T001" in project.read("deferred-work.md")


@pytest.mark.parametrize("hook", ["pre-commit", "post-checkout"])
def test_stop_ends_a_hanging_hook_and_nothing_lands(project, hook):
    pid_file = project.agent_folder / "hook.pid"
    project.configure(stories={"isolation": "worktree" if hook == "post-checkout" else "none"})
    project.hook(hook, f"echo $$ > {pid_file}; sleep 600")
    project.tallow("run", "--detach")
    process = psutil.Process(int(wait_for(lambda: pid_file.exists() and pid_file.read_text())))
    assert project.json("stop")["state"] == "stopped"
    assert not process.is_running()
    assert (project.subjects(), project.read("tasks.md")) == (["Start"], ONE_STORY)
    project.hook(hook, "")
    project.tallow("resume")
    assert project.stages() == ["T001:develop"]


def test_a_hook_that_always_hangs_times_out_and_names_the_setting(project):
    project.hook("pre-commit", "sleep 600")
    project.configure(stories={"verify": None, "verify_timeout_min": 0.04})
    reason = project.json("run", expect=3)["reason"]
    assert "pre-commit hook timed out" in reason
    assert "verify_timeout_min" in reason


def test_a_hooks_flood_is_cut_short_and_its_secrets_are_removed(project, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", key := "k3y-0f-the-deploy-account")
    project.hook("pre-commit", 'yes "key is $DEPLOY_TOKEN" | head -c 3000000; exit 1')
    status = project.json("run", expect=3)
    assert len(status["reason"]) < 2_000
    assert all(log.stat().st_size < 600_000 for log in Path(status["run_dir"]).glob("hooks/*"))
    stored = [path for path in Path(os.environ["TALLOW_DATA_DIR"]).rglob("*") if path.is_file()]
    assert [path for path in stored if key.encode() in path.read_bytes()] == []


@pytest.mark.parametrize("name", ["deferred-work.md", "tasks.md"])
def test_a_control_file_that_a_hook_rejects_fails_no_story(either_isolation, name):
    project = either_isolation
    project.commit({"tasks.md": TWO_STORIES})
    project.configure(stories={"verify": ["test ! -e work-T001.txt"]})
    project.hook("pre-commit", f"! git diff --cached --name-only | grep {name}")
    assert phases(project.json("run", expect=4)) == {"T001": "deferred", "T002": "done"}
    assert project.git("status", "--porcelain", name)
    assert "[x] T002" in project.read("tasks.md")
