"""With stories.branch, work lands on a branch of its own and the user's checkout is left alone."""

import json
import time

import pytest

from tallow.runs.project import find_project
from tallow.store.database import Store
from tallow.views.editor.history import History
from tallow.views.editor.project_files import ProjectFiles
from tallow.views.editor.story_marks import story_marks
from tests.support.project import ONE_STORY, TWO_STORIES, phases

ASKS = [[{"spend": 1, "shell": "echo half > half", "say": "BLOCKED: Which?"}]]


@pytest.fixture
def project(project):
    project.configure(stories={"branch": "night", "review": False})
    return project


def checkout(project):
    files = [path for path in sorted(project.root.rglob("*")) if ".git" not in path.parts]
    return (
        project.git("rev-parse", "HEAD"),
        project.git("status", "--porcelain", "--branch"),
        {path: path.read_bytes() for path in files if path.is_file()},
    )


def files_on(project, branch="night"):
    return project.git("ls-tree", "--name-only", branch).split()


def test_work_lands_on_the_branch_and_the_users_head_and_files_are_untouched(project):
    project.commit({"tasks.md": TWO_STORIES, "mine": "a"})
    project.write("mine", "edited")
    project.configure(stories={"branch": "tallow/{date}", "verify": ["test ! -e work-T002.txt"]})
    before, day = checkout(project), time.strftime("%F")
    status = project.json("run", expect=4)
    assert status["branch"] in (f"tallow/{day}", f"tallow/{time.strftime('%F')}")
    assert checkout(project) == before
    assert project.git("worktree", "list").count("\n") == 0
    project.git("switch", status["branch"])
    assert project.read("tasks.md") == TWO_STORIES.replace("[ ]", "[x]", 1)
    assert project.subjects() == ["Start", "Start", "T001: Add the first thing", "Defer T002"]


@pytest.mark.parametrize("backlog", ["committed", "edited", "untracked", "ignored"])
@pytest.mark.parametrize("next_branch", ["night", "next-night"])
def test_a_later_run_sees_what_is_done_and_what_the_user_has_added(project, backlog, next_branch):
    if backlog in ("untracked", "ignored"):
        untrack_the_backlog(project)
        project.commit({".gitignore": "tasks.md\n" if backlog == "ignored" else "x\n"})
    project.tallow("run")
    project.write("tasks.md", TWO_STORIES)
    project.commit({"newer": "a"} | ({"tasks.md": TWO_STORIES} if backlog == "committed" else {}))
    project.configure(stories={"branch": next_branch})
    before = checkout(project)
    assert phases(project.json("run", "--dry-run")) == {"T002": "pending"}
    project.tallow("run")
    assert "it is done" in project.tallow("run", "--story", "T001", expect=2).stderr
    assert phases(project.json("run")) == {}
    assert project.stages() == ["T001:develop", "T002:develop"]
    assert checkout(project) == before
    assert {"newer", "work-T001.txt", "work-T002.txt"} <= {*files_on(project, next_branch)}
    if backlog == "committed":
        project.git("merge", "--ff-only", next_branch)
        assert project.read("tasks.md") == TWO_STORIES.replace("[ ]", "[x]")


@pytest.mark.parametrize("merge", ["--no-ff", "--squash"])
def test_once_a_branch_is_merged_the_next_starts_from_the_users(project, merge):
    project.tallow("run")
    project.git("merge", "--no-commit", merge, "night")
    project.git("commit", "-m", "Take it")
    project.commit({"tasks.md": f"{project.read('tasks.md')}- [ ] T002 More\n"})
    project.commit({"work-T001.txt": "reworked"})
    project.configure(stories={"branch": "next"})
    project.tallow("run")
    assert project.git("log", "--format=%s", "main..next") == "T002: More"
    assert project.events("branch") == []


def test_a_deleted_branch_gives_its_stories_back_and_so_does_a_mark_taken_back(project):
    project.tallow("run")
    project.git("branch", "-D", "night")
    project.tallow("run")
    project.git("merge", "night")
    project.commit({"tasks.md": ONE_STORY})
    project.tallow("run")
    assert project.stages() == ["T001:develop"] * 3


def test_a_fresh_clone_carries_on_from_the_remotes_branch(project, tmp_path):
    project.commit({"tasks.md": TWO_STORIES})
    project.tallow("run", "--max-stories", "1")
    project.git("clone", ".", str(tmp_path / "clone"))
    project.root = tmp_path / "clone"
    project.configure()
    assert phases(project.json("run")) == {"T002": "done"}
    assert {"work-T001.txt", "work-T002.txt"} <= {*files_on(project)}


def test_newer_commits_that_conflict_are_left_out_and_named(project):
    project.commit({"tasks.md": TWO_STORIES})
    project.tallow("run", "--max-stories", "1")
    project.commit({"work-T001.txt": "mine"})
    project.tallow("run")
    [told] = project.events("branch")
    assert "conflict with it in work-T001.txt" in told["message"]
    assert project.git("show", "night:work-T001.txt") == "work"
    assert project.stages() == ["T001:develop", "T002:develop"]


def test_the_user_may_switch_branches_and_start_a_merge_during_the_run(project):
    project.script(develop=[[{"spend": 1, "wait_for": "go"}, {"shell": "touch work"}]])
    project.tallow("run", "--detach")
    project.wait_for_spend(1)
    project.git("switch", "-c", "other")
    project.commit({"tasks.md": "- [ ] Something else\n"})
    project.write(".git/MERGE_HEAD", project.git("rev-parse", "main"))
    project.release("go")
    assert phases(project.wait_for_state("finished")) == {"T001": "done"}
    assert project.git("log", "--format=%s", "main..night") == "T001: Add the first thing"


def test_a_branch_that_the_user_has_checked_out_is_never_moved(project):
    project.commit({"tasks.md": TWO_STORIES})
    project.configure(stories={"on_question": "park"})
    project.script({"T002:develop": ASKS})
    project.tallow("run", expect=3)
    project.git("switch", "night")
    project.commit({"fix": "a reviewer's"}, "Fix")
    before = checkout(project)
    assert "checked out in" in project.tallow("answer", "This", expect=2).stderr
    assert checkout(project) == before
    project.git("switch", "main")
    project.tallow("resume")
    assert files_on(project) == ["fix", "half", "tasks.md", "work-T001.txt", "work-T002.txt"]
    project.git("switch", "night")
    assert "checked out in" in project.tallow("run", expect=2).stderr


def test_a_story_marked_as_skipped_in_the_users_backlog_is_given_up_at_a_resume(project):
    project.configure(stories={"on_question": "park"})
    project.script(develop=ASKS)
    project.tallow("run", expect=3)
    project.write("tasks.md", ONE_STORY.replace("[ ]", "[-]"))
    assert phases(project.json("resume", expect=4)) == {"T001": "deferred"}


@pytest.mark.parametrize("next_branch", ["night", "next-night"])
@pytest.mark.parametrize("ignored", ["deferred-work.md", "nothing"])
def test_a_sweep_finds_what_was_deferred_on_the_branch(project, next_branch, ignored):
    project.commit({".gitignore": f"{ignored}\n"})
    project.configure(stories={"verify": ["false"]}, limits={"max_dev_attempts": 1})
    project.tallow("run", expect=4)
    project.configure(stories={"verify": ["true"], "branch": next_branch})
    project.script(triage=ruling(bundle=["DW-1"]))
    assert phases(project.json("sweep"))["DW-1"] == "done"
    assert "work-DW-1.txt" in files_on(project, next_branch)
    assert phases(project.json("run", "--dry-run")) == {}
    assert phases(project.json("sweep", "--dry-run")) == {}
    assert project.read("tasks.md") == ONE_STORY


def test_entries_that_both_sides_added_to_deferred_work_are_all_kept(project):
    project.commit({"deferred-work.md": "# Deferred work\n"})
    project.configure(stories={"verify": ["false"]}, limits={"max_dev_attempts": 1})
    project.tallow("run", expect=4)
    mine = "# Deferred work\n\n### DW-9: Mine\nreason: Later.\nstatus: open\n"
    project.write("deferred-work.md", mine)
    assert "Commit deferred-work.md first" in project.tallow("sweep", expect=2).stderr
    project.commit({"deferred-work.md": mine})
    assert phases(project.json("sweep", "--dry-run")) == {"DW-1": "pending", "DW-9": "pending"}


def test_seeds_and_hooks_come_from_the_users_checkout(project):
    project.commit({".gitignore": ".env\n"})
    project.write(".env", "set")
    project.configure(stories={"worktree_seed": [".env"], "verify": ["grep set .env"]})
    project.hook("commit-msg", 'echo Hooked >> "$1"')
    project.tallow("run")
    assert "Hooked" in project.git("log", "-1", "night")


def test_a_merge_is_signed_where_commits_are(project, tmp_path):
    signer = tmp_path / "sign"
    signer.write_text("#!/bin/sh\ncat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo S")
    signer.chmod(0o755)
    project.tallow("run")
    project.commit({"tasks.md": TWO_STORIES})
    project.git("config", "gpg.program", str(signer))
    project.git("config", "commit.gpgSign", "true")
    project.tallow("run")
    assert "gpgsig S" in project.git(
        "cat-file", "commit", project.git("rev-list", "--merges", "night")
    )


def test_a_run_with_nothing_to_do_leaves_no_branch(project):
    project.commit({"tasks.md": ONE_STORY.replace("[ ]", "[x]")})
    project.tallow("run")
    assert project.git("branch", "--format=%(refname:short)") == "main"


def test_saved_work_is_not_pruned_while_its_branch_waits(project):
    project.configure(stories={"verify": ["false"]}, limits={"max_dev_attempts": 1})
    project.tallow("run", expect=4)
    assert project.json("prune", "--older-than", "0")["refs"] == []


@pytest.mark.parametrize(
    ("stories", "complaint"),
    [
        ({"branch": "a b"}, "git cannot have a branch a b"),
        ({"branch": "--force"}, "git cannot have"),
        ({"branch": "@{-1}"}, "only {date}"),
        ({"branch": "main"}, "checked out in"),
        ({"isolation": "none"}, "branch needs isolation"),
        ({"branch": None, "pull_request": "draft"}, "pull_request needs a branch"),
    ],
)
def test_a_mistaken_branch_is_refused_before_anything_is_spent(project, stories, complaint):
    project.configure(stories=stories)
    assert complaint in project.tallow("run", expect=2).stderr
    assert project.launches() == []


def untrack_the_backlog(project):
    project.git("rm", "--cached", "tasks.md")
    project.git("commit", "-m", "Untrack")


def edit_the_backlog(project):
    project.write("tasks.md", f"{project.read('tasks.md')}\nA note.\n")


def ruling(**actions):
    rulings = [{"action": action, "ids": ids, "note": "So"} for action, ids in actions.items()]
    return [[{"say": json.dumps({"triage": rulings})}]]


@pytest.mark.parametrize("change", [untrack_the_backlog, edit_the_backlog])
def test_deferred_work_is_committed_though_the_backlog_cannot_be(project, change):
    project.configure(stories={"verify": ["false"]}, limits={"max_dev_attempts": 1})
    project.tallow("run", expect=4)
    project.commit({"tasks.md": TWO_STORIES})
    change(project)
    project.configure(stories={"verify": ["test ! -e work-T002.txt"]})
    project.tallow("run", expect=4)
    [still_open] = project.json("sweep", "--dry-run")["stories"]
    assert still_open["title"] == "T002: Add the second thing"


@pytest.mark.parametrize("change", [untrack_the_backlog, edit_the_backlog])
def test_what_a_sweep_settles_stays_settled_though_the_backlog_is_not_committed(project, change):
    entries = "".join(f"### DW-{n}: Entry\nreason: Later.\nstatus: open\n\n" for n in (1, 2))
    project.commit({"deferred-work.md": entries})
    change(project)
    project.configure(stories={"verify": ["false"]}, limits={"max_dev_attempts": 1})
    project.tallow("run", expect=4)
    project.configure(stories={"verify": ["true"]})
    project.script(triage=ruling(bundle=["DW-1", "DW-3"], resolved=["DW-2"]))
    project.tallow("sweep")
    assert phases(project.json("sweep", "--dry-run")) == {}
    assert phases(project.json("run", "--dry-run")) == {}
    assert "tasks.md" not in project.git("diff", "--name-only", "main", "night")


def test_a_story_run_carries_on_from_a_sweeps_branch(project):
    project.commit({"deferred-work.md": "### DW-1: Entry\nreason: Later.\nstatus: open\n"})
    project.script(triage=ruling(bundle=["DW-1"]))
    project.tallow("sweep")
    project.configure(stories={"branch": "next-night"})
    project.tallow("run")
    assert "work-DW-1.txt" in files_on(project, "next-night")
    assert phases(project.json("sweep", "--dry-run")) == {}


def test_a_deferral_is_carried_on_to_the_next_branch_until_it_has_been_merged(project):
    project.configure(stories={"verify": ["false"]}, limits={"max_dev_attempts": 1})
    project.tallow("run", expect=4)
    project.configure(stories={"branch": "second"})
    project.tallow("run", expect=4)
    assert "DW-2" in project.git("show", "second:deferred-work.md")
    project.git("merge", "--squash", "second")
    project.git("commit", "-m", "Take it")
    project.commit({"deferred-work.md": "# Deferred work\n"})
    project.configure(stories={"branch": "third"})
    project.tallow("run", expect=4)
    assert project.events("branch") == []


@pytest.mark.parametrize("is_tracked", [False, True])
def test_a_story_list_lands_though_the_user_has_not_committed_its_spec(project, is_tracked):
    spec, text = "stories/1-one.md", "---\nstatus: ready-for-dev\n---\n"
    project.commit({"stories.yaml": "- id: 1\n  title: One\n  description: The first.\n"})
    if is_tracked:
        project.commit({spec: text})
    project.write(spec, f"{text}Mine.\n")
    project.configure(stories={"backlog": "stories.yaml"})
    before = checkout(project)
    assert phases(project.json("run")) == {"1": "done"}
    assert phases(project.json("run", "--dry-run")) == {}
    assert checkout(project) == before


def test_the_next_backlog_is_taken_when_the_first_is_done_on_a_branch(project):
    project.commit({"specs/a/tasks.md": "- [ ] A001 Begin\n"})
    assert phases(project.json("run")) == {"A001": "done"}
    project.configure(stories={"branch": "next-night"})
    assert phases(project.json("run")) == {"T001": "done"}
    assert "work-A001.txt" in files_on(project, "next-night")
    assert "was done by a run on its own branch" in project.tallow("run", "--dry-run").stdout


def test_a_run_says_when_its_branch_follows_another_than_the_users(project):
    project.commit({"tasks.md": TWO_STORIES})
    project.tallow("run", "--max-stories", "1")
    project.git("switch", "-c", "other")
    [warning] = project.json("run", "--dry-run")["warnings"]
    assert warning == "night follows main, as an earlier run did, and not other."


def test_work_deferred_on_the_branch_is_restored_by_its_entry_and_then_built_on(project):
    project.commit({"tasks.md": TWO_STORIES})
    verify = ["test ! -e work-T002.txt -o -e mended"]
    project.configure(stories={"verify": verify}, limits={"max_dev_attempts": 1})
    project.tallow("run", expect=4)
    assert "built on a commit of night" in project.tallow("restore", "DW-1").stdout
    assert project.git("status", "--porcelain") == "?? tallow.toml\n?? work-T002.txt"
    project.commit({"work-T002.txt": "work\n", "mended": ""})
    assert phases(project.json("run")) == {"T002": "done"}


def test_an_editor_says_that_a_row_is_done_on_the_branch(project):
    project.tallow("run")
    with Store() as store:
        history = History(find_project(project.root).id)
        history.catch_up(store)
        marks = story_marks(store, history, ProjectFiles(project.root), project.root / "tasks.md")
    assert marks.hints[0].label.startswith("done on night · ")


def test_a_template_need_not_be_committed(project):
    project.write("mine.md", "My way. {{tallow.prompt}}")
    project.configure(prompts={"develop": "mine.md"})
    project.tallow("run")
    assert project.launches()[0]["prompt"].startswith("My way.")


def test_a_mistake_is_named_in_the_users_own_file(project):
    project.write("tasks.md", "- [ ] T001 One\n- [ ] T001 Two\n")
    complaint = project.tallow("run", "--story", "T001", expect=2).stderr
    assert complaint.startswith(f"{project.root / 'tasks.md'}:1: ")


def test_the_report_asks_for_a_merge_only_while_the_branch_waits(project):
    def report():
        return " ".join(project.tallow("report").stdout.split())

    project.tallow("run")
    assert "`git merge night` takes it" in report()
    project.git("merge", "night")
    assert "`night`, which has since been merged" in report()
    project.git("branch", "-d", "night")
    assert "`night`, which has since been deleted" in report()


def test_work_that_would_be_done_again_is_named(project):
    project.commit({"tasks.md": TWO_STORIES})
    project.configure(stories={"pause_after": "story"})
    project.tallow("run", expect=3)
    project.configure(stories={"branch": None})
    assert "night has unmerged work" in project.tallow("run", "--dry-run").stdout
    project.git("branch", "-D", "night")
    assert "no longer has T001" in project.tallow("resume").stdout
