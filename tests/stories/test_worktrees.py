import re
from pathlib import Path

import pytest

from tests.support.project import ONE_STORY, TWO_STORIES, phases, wait_for

THREE_STORIES = TWO_STORIES + "- [ ] T003 Add the third thing\n"
WORK = {"spend": 100, "shell": 'echo work > "work-$TALLOW_STORY.txt"'}


@pytest.fixture
def isolated(project):
    project.configure(stories={"isolation": "worktree", "parallel": 3, "review": False})
    return project


def assert_tidy(project):
    assert len(project.git("worktree", "list").splitlines()) == 1
    assert project.git("branch", "--format=%(refname:short)") == "main"


def test_independent_stories_run_together_and_land_one_commit_each_verified_again(isolated):
    checks = isolated.agent_folder / "checks"
    isolated.commit({"tasks.md": THREE_STORIES})
    isolated.configure(stories={"verify": [f"ls work-* | wc -l >> {checks}"]})
    isolated.script(develop=[[{"wait_for": "all"}, WORK]])
    isolated.tallow("run", "--detach")
    wait_for(lambda: len(isolated.launches()) == 3)
    isolated.release("all")
    assert set(phases(isolated.wait_for_state("finished")).values()) == {"done"}
    assert sorted(subject[:4] for subject in isolated.subjects()[2:]) == ["T001", "T002", "T003"]
    assert sorted(checks.read_text().split()) == ["1", "1", "1", "2", "3"]
    assert isolated.git("show", "HEAD:tasks.md") == THREE_STORIES.replace("[ ]", "[x]").strip()
    assert isolated.git("status", "--porcelain") == "?? tallow.toml"
    assert_tidy(isolated)


def test_the_users_dirty_checkout_is_left_alone_and_seeds_are_copied_in(isolated):
    isolated.commit({".gitignore": ".env\n", "mine.py": "1\n"})
    for name, text in {
        "mine.py": "2\n",
        "draft": "",
        ".env": "KEY",
        "tasks.md": TWO_STORIES,
    }.items():
        isolated.write(name, text)
    isolated.git("add", "mine.py")
    isolated.configure(
        stories={
            "worktree_seed": [".env"],
            "verify": ["grep KEY .env", "test -e work-T001.txt"],
            "parallel": 1,
        }
    )
    isolated.script({"T002:develop": [[{"shell": "rm work-T001.txt"}]], "T002:repair": [[]]})
    status = isolated.json("run", expect=4)
    assert phases(status) == {"T001": "done", "T002": "deferred"}
    dirty = ["M  mine.py", " M tasks.md", "?? draft", "?? tallow.toml"]
    assert isolated.git("status", "--porcelain").splitlines() == dirty
    assert isolated.read("tasks.md") == TWO_STORIES.replace("[ ]", "[x]", 1)
    assert "work-T001.txt" not in isolated.git("ls-tree", status["stories"][1]["saved_ref"])
    assert_tidy(isolated)


def test_a_seed_that_would_be_committed_is_refused(isolated):
    isolated.write("secret", "")
    isolated.configure(stories={"worktree_seed": ["secret"]})
    assert "secret is not" in isolated.tallow("run", expect=2).stderr


def test_a_story_waits_for_what_it_depends_on(isolated):
    isolated.commit({"tasks.md": ONE_STORY + "- [ ] T002 Build on it (depends on T001)\n"})
    isolated.script({"T002:develop": [[{"shell": "cp work-T001.txt copy"}]]})
    assert phases(isolated.json("run")) == {"T001": "done", "T002": "done"}


@pytest.mark.parametrize("resolver", ["person", "agent"])
def test_a_conflict_escalates_with_both_sides_kept(isolated, resolver):
    isolated.commit({"shared": "old\n"})
    isolated.script(
        develop=[[{"shell": "echo story > shared; touch new"}, {"wait_for": "go"}]],
        repair=[[{"shell": "echo both > shared"}]],
    )
    isolated.tallow("run", "--detach")
    wait_for(isolated.launches)
    isolated.commit({"shared": "user\n"}, "Mine")
    isolated.release("go")
    status = isolated.wait_for_state("paused")
    worktree = Path(re.search(r"Resolve that in (.*), or", status["reason"])[1])
    assert (phases(status), isolated.read("shared")) == ({"T001": "escalated"}, "user\n")
    assert {"story", "user"} <= set((worktree / "shared").read_text().split())
    assert str(worktree) in isolated.tallow("run", expect=2).stderr
    if resolver == "person":
        (worktree / "shared").write_text("both\n")
    isolated.tallow("resume")
    assert (isolated.read("shared"), isolated.read("new")) == ("both\n", "")
    assert len(isolated.launches()) == (1 if resolver == "person" else 2)
    assert_tidy(isolated)


def test_landing_never_overwrites_an_uncommitted_edit(isolated):
    isolated.write("work-T001.txt", "mine\n")
    assert "work-T001.txt" in isolated.json("run", expect=3)["reason"]
    assert isolated.read("work-T001.txt") == "mine\n"
    (isolated.root / "work-T001.txt").unlink()
    isolated.tallow("resume")
    assert isolated.subjects() == ["Start", "T001: Add the first thing"]
    assert "[x]" in isolated.git("show", "HEAD:tasks.md")


def test_other_stories_go_on_while_one_waits_for_a_person(isolated):
    isolated.commit({"tasks.md": TWO_STORIES})
    isolated.configure(stories={"parallel": 1})
    isolated.script({"T001:develop": [[WORK, {"say": "BLOCKED: which port?"}]]})
    assert phases(isolated.json("run", expect=3)) == {"T001": "escalated", "T002": "done"}


def test_parallel_stories_share_the_run_cap_and_resume_with_their_work(isolated):
    isolated.commit({"tasks.md": THREE_STORIES})
    isolated.configure(limits={"max_tokens_per_run": 300})
    held = [{"shell": WORK["shell"]}, {"spend": 100}, {"wait_for": "never"}]
    isolated.script(develop=[held, held, held, [{"spend": 1}]])
    status = isolated.json("run", expect=3)
    assert (status["usage"]["raw"], len(status["stories"])) == (300, 3)
    status = isolated.json("resume", "--budget", "1000")
    assert [story["failed_attempts"] for story in status["stories"]] == [0, 0, 0]
    assert len(list(isolated.root.glob("work-*"))) == 3


def test_an_agent_that_amends_the_users_commit_still_lands_on_top_of_it(isolated):
    start = isolated.git("rev-parse", "HEAD")
    isolated.script(develop=[[{"shell": "touch a; git add a; git commit -q --amend --no-edit"}]])
    isolated.tallow("run")
    assert (isolated.git("rev-parse", "HEAD^"), isolated.read("a")) == (start, "")


def test_work_removed_during_a_pause_is_done_again_and_never_marked_without_it(isolated):
    isolated.write("work-T001.txt", "in the way")
    isolated.configure(stories={"verify": ["true"]})
    folder = Path(isolated.json("run", expect=3)["run_dir"])
    isolated.git("worktree", "remove", "--force", str(folder / "worktrees/T001-1"))
    (isolated.root / "work-T001.txt").unlink()
    isolated.tallow("resume")
    assert isolated.git("show", "HEAD:work-T001.txt") == "work"


def test_an_ignored_spec_takes_the_users_edit_in_and_brings_the_agents_out(isolated):
    isolated.commit({".gitignore": "spec-*\n"})
    isolated.write("spec-T001.md", "first\n")
    isolated.script(
        develop=[[{"shell": "echo draft >> spec-T001.md", "say": "BLOCKED: unclear"}]],
        repair=[[{"shell": "cp spec-T001.md seen; echo result >> spec-T001.md"}]],
    )
    isolated.tallow("run", expect=3)
    isolated.write("spec-T001.md", "mine\n")
    isolated.tallow("resume")
    assert (isolated.read("seen"), isolated.read("spec-T001.md")) == ("mine\n", "mine\nresult\n")
    assert Path(isolated.events("spec-set-aside")[0]["path"]).read_text() == "first\ndraft\n"


def test_a_deferred_story_that_left_only_notes_has_them_saved(isolated):
    isolated.script(develop=[[{"shell": "echo '- A lead' > deferred-work.md"}]])
    [story] = isolated.json("run", expect=4)["stories"]
    assert isolated.git("show", f"{story['saved_ref']}:deferred-work.md") == "- A lead"
