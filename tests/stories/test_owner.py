"""The project's owner goes on using git and editing files while a story runs."""

import os
import subprocess
from pathlib import Path

import pytest

from tallow.lsp.cockpit import answer
from tallow.store.database import Store
from tests.support.project import ONE_STORY, TWO_STORIES, phases, wait_for

HELD = [[{"spend": 100, "shell": "echo a > work"}, {"wait_for": "go"}]]
OPERATIONS = {
    "merge": ("merge side", "merge --abort"),
    "rebase": ("rebase side", "rebase --abort"),
    "cherry-pick": ("cherry-pick side", "cherry-pick --abort"),
    "revert": ("revert --no-edit main~", "revert --abort"),
    "bisect": ("bisect start", "bisect reset"),
}


@pytest.fixture
def failing(project):
    project.configure(stories={"verify": ["test ! -e work"]}, limits={"max_dev_attempts": 1})
    project.script(develop=HELD)
    return project


def start(project):
    project.tallow("run", "--detach")
    project.wait_for_spend(100)


def let_it_end(project, state):
    project.release("go")
    return project.wait_for_state(state)


def push_from_elsewhere(project, name):
    other = project.agent_folder / "clone"
    project.git("clone", "-q", ".", str(other))
    (other / name).write_text("theirs\n")
    project.git("-C", str(other), "add", name)
    project.git("-C", str(other), "commit", "-qm", "Theirs")
    return other


@pytest.mark.parametrize("operation", OPERATIONS)
def test_an_unfinished_git_operation_is_left_alone_by_a_deferral(failing, operation):
    project, (begin, give_up) = failing, OPERATIONS[operation]
    project.configure(stories={"isolation": "worktree"})
    project.commit({"shared": "old\n"})
    project.git("switch", "-qc", "side")
    project.commit({"shared": "side\n"}, "Side")
    project.git("switch", "-q", "main")
    project.commit({"shared": "main\n"}, "Main")
    project.commit({"shared": "later\n"}, "Later")
    start(project)
    subprocess.run(["git", *begin.split()], cwd=project.root, capture_output=True)
    before = project.git("status"), project.git("rev-parse", "HEAD")
    assert f"git {operation} is under way" in let_it_end(project, "paused")["reason"]
    assert (project.git("status"), project.git("rev-parse", "HEAD")) == before
    project.git(*give_up.split())
    project.tallow("resume", expect=4)
    assert project.subjects()[-2:] == ["Later", "Defer T001"]


def test_commits_pulled_or_made_during_a_session_survive_its_deferral(failing):
    project, other = failing, push_from_elsewhere(failing, "pulled")
    own_commit = {"shell": "touch bad; git add bad; git commit -qm Bad"}
    project.script(develop=[[own_commit, *HELD[0]]])
    start(project)
    project.git("pull", "-q", "--no-rebase", "--no-edit", str(other))
    project.commit({"mine": "mine\n"}, "Mine")
    [story] = let_it_end(project, "finished")["stories"]
    assert project.git("ls-files").split() == ["deferred-work.md", "mine", "pulled", "tasks.md"]
    assert project.git("status", "--porcelain") == "?? tallow.toml"
    saved = project.git("diff", "--name-only", f"{story['saved_ref']}^", story["saved_ref"])
    assert saved.split() == ["bad", "work"]


def test_commits_that_the_agent_pulled_survive_its_deferral(failing):
    other = push_from_elsewhere(failing, "pulled")
    failing.script(develop=[[{"shell": f"git pull -q {other}; touch work"}]])
    failing.tallow("run", expect=4)
    assert failing.git("ls-files").split() == ["deferred-work.md", "pulled", "tasks.md"]


def test_a_switch_of_branch_during_a_session_pauses_with_nothing_written(project):
    project.git("switch", "-qc", "other")
    project.commit({"tasks.md": (theirs := "- [ ] X001 Something else\n")})
    project.git("switch", "-q", "main")
    project.script(develop=HELD)
    start(project)
    project.git("switch", "-q", "other")
    assert "began on main" in let_it_end(project, "paused")["reason"]
    assert project.read("tasks.md") == theirs
    project.git("switch", "-q", "main")
    project.tallow("resume")
    assert project.stages() == ["T001:develop", "T001:review"]


def test_a_later_row_that_is_replaced_during_a_session_stays_replaced(either_isolation):
    project = either_isolation
    project.commit({"tasks.md": TWO_STORIES})
    project.script({"T001:develop": HELD})
    start(project)
    project.write("tasks.md", ONE_STORY + "- [ ] T003 Add another thing\n")
    assert phases(let_it_end(project, "finished")) == {"T001": "done", "T003": "done"}


def test_a_deferral_names_the_files_that_it_rolled_back_and_where_they_are(failing):
    start(failing)
    failing.write("my notes.txt", "typed meanwhile")
    status = let_it_end(failing, "finished")
    [event] = failing.events("story-deferred")
    assert event["rolled_back"] == ["my notes.txt", "work"]
    attention = Path(status["run_dir"], "ATTENTION").read_text()
    assert "my notes.txt" in attention
    assert "`tallow restore T001`" in attention
    assert failing.git("show", f"{event['ref']}:my notes.txt") == "typed meanwhile"


@pytest.mark.parametrize(("isolation", "code"), [("worktree", 4), ("none", 2)])
def test_an_untracked_file_of_the_users_is_never_copied_into_git(failing, isolation, code):
    failing.configure(stories={"isolation": isolation})
    (failing.root / "dump.bin").write_bytes(os.urandom(100_000))
    failing.release("go")
    failing.tallow("doctor", expect=None)
    failing.tallow("run", expect=code)
    stored = failing.git("cat-file", "--batch-all-objects", "--batch-check")
    assert failing.git("hash-object", "dump.bin") not in stored


def test_a_deferrals_hooks_never_meet_the_users_unfinished_work(failing):
    failing.configure(stories={"isolation": "worktree"})
    failing.hook("pre-commit", "rm -f draft")
    failing.write("draft", "mine")
    failing.release("go")
    failing.tallow("run", expect=4)
    assert (failing.subjects()[-1], failing.read("draft")) == ("Defer T001", "mine")


def test_nothing_lands_on_a_branch_checked_out_while_the_hooks_ran(project):
    project.configure(stories={"isolation": "worktree", "review": False})
    folder = project.agent_folder
    project.hook("pre-commit", f"touch {folder}/in; until [ -e {folder}/out ]; do sleep .05; done")
    project.tallow("run", "--detach")
    wait_for((folder / "in").exists)
    project.git("switch", "-qc", "other")
    project.release("out")
    assert "began on main" in project.wait_for_state("paused")["reason"]
    assert project.subjects() == ["Start"]
    project.git("switch", "-q", "main")
    project.tallow("resume")
    assert project.subjects() == ["Start", "T001: Add the first thing"]


@pytest.mark.parametrize(("edited", "stands"), [("tasks.md", False), ("bad", True)])
def test_an_agents_commit_is_undone_but_for_what_the_user_built_on(failing, edited, stands):
    commits = "echo 1 | tee bad worse >> tasks.md; git add bad worse tasks.md; git commit -qm Bad"
    failing.script(develop=[[{"shell": commits}, *HELD[0]]])
    start(failing)
    failing.commit({edited: failing.read(edited) + "mine\n"}, "Mine")
    let_it_end(failing, "finished")
    assert {"bad", "worse"} & {*failing.git("ls-files").split()} == ({"bad"} if stands else set())
    assert [event["paths"] for event in failing.events("commits-stand")] == [["bad"]] * stands


def test_nothing_is_committed_to_a_branch_checked_out_while_the_checks_ran(project):
    project.git("branch", "other")
    project.configure(stories={"verify": ["test ! -e edited || git switch -q other"]})
    project.script(review=[[{"shell": "touch edited", "say": '{"verdict": "approve"}'}]])
    assert "began on main" in project.json("run", expect=3)["reason"]
    assert project.subjects() == ["Start"]


def test_an_agents_commit_in_a_run_paused_at_format_2_is_undone_by_its_deferral(failing):
    unmarked = "touch work; git add work; env -u GIT_REFLOG_ACTION git commit -qm Bad"
    failing.script(develop=[[{"shell": unmarked, "say": "BLOCKED: Go on?"}]])
    failing.tallow("run", expect=3)
    with Store() as store:
        commits = "..".join(failing.git("rev-parse", "HEAD^", "HEAD").split())
        store.change("UPDATE progress SET unmarked_commits = ?", commits)
    failing.tallow("answer", "Yes", expect=4)
    assert "work" not in failing.git("ls-files").split()


def test_an_agent_that_drops_the_mark_has_its_commits_reviewed_and_the_user_is_told(project):
    commits = "echo a > work; git add work; env -u GIT_REFLOG_ACTION git commit -qm Work"
    project.script(develop=[[{"spend": 100, "shell": commits}]])
    assert project.json("run")["reason"] == "1 done, 0 deferred"
    assert "<changed-files>\nwork\n" in project.launches()[-1]["prompt"]
    assert [event["paths"] for event in project.events("unmarked-work")] == [["work"]]
    assert "+a" in answer("tallow/text", project.root, {"kind": "diff"})["text"].splitlines()


def test_the_users_commit_is_not_the_work_of_an_agent_that_did_nothing(project):
    project.configure(limits={"max_dev_attempts": 1}, stories={"unmarked_commits": "user"})
    project.script(develop=[[{"spend": 100}, {"wait_for": "go"}]])
    start(project)
    project.commit({"mine": "mine\n"}, "Mine")
    assert let_it_end(project, "finished")["reason"] == "0 done, 1 deferred"
    [deferral] = project.events("story-deferred")
    assert deferral["reason"].startswith(
        "The session changed no file. The commits that changed mine"
    )
    assert project.git("show", "HEAD:mine") == "mine"


@pytest.mark.parametrize("keeps_it", [True, False])
def test_the_users_commit_does_not_stand_in_for_verified_work_that_is_gone(project, keeps_it):
    review = [{"spend": 99}, {"wait_for": "go", "say": '{"verdict": "approve"}'}]
    project.script(develop=[[{"spend": 1, "shell": "echo a > work"}]], review=[review])
    start(project)
    project.git(*(("add", "work") if keeps_it else ("clean", "--force", "work")))
    project.commit({"mine": "mine\n"}, "Mine")
    assert let_it_end(project, "finished")["reason"] == "1 done, 0 deferred"
    assert project.git("show", "HEAD:work") == "a"
    assert len(project.events("work-gone")) == (not keeps_it)
