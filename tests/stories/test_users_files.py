import re
from pathlib import Path

import pytest

from tests.support.project import ONE_STORY, TWO_STORIES


def test_a_dirty_tree_is_refused_with_the_files_named(project):
    project.commit({"edited.py": "1\n"})
    project.write("edited.py", "2\n")
    project.write("notes/new file.txt", "")
    refusal = project.tallow("run", expect=2).stderr
    assert "edited.py" in refusal
    assert "notes/new file.txt" in refusal
    assert "tallow.toml" not in refusal
    assert project.launches() == []


@pytest.mark.parametrize("tracked", [True, False])
@pytest.mark.parametrize(("verify", "code", "box"), [("true", 0, "[x]"), ("false", 4, "[ ]")])
def test_uncommitted_settings_and_backlog_survive(project, tracked, verify, code, box):
    if tracked:
        project.commit({"tallow.toml": project.read("tallow.toml")})
    else:
        project.git("rm", "-q", "--cached", "tasks.md")
        project.git("commit", "-qm", "Untrack")
    project.write("tasks.md", TWO_STORIES)
    project.configure(stories={"verify": [verify]}, limits={"max_dev_attempts": 1})
    project.git("add", "tallow.toml")
    settings = project.read("tallow.toml")
    project.tallow("run", expect=code)
    assert project.read("tasks.md") == TWO_STORIES.replace("[ ]", box)
    assert project.read("tallow.toml") == settings
    assert "max_dev_attempts" not in project.git("log", "-p")


def test_a_backlog_behind_a_symlink_stays_a_symlink(project):
    project.git("mv", "tasks.md", "real.md")
    (project.root / "tasks.md").symlink_to("real.md")
    project.git("add", "tasks.md")
    project.git("commit", "-qm", "Link")
    project.tallow("run")
    assert (project.root / "tasks.md").is_symlink()
    assert "[x]" in project.git("show", "HEAD:real.md")


@pytest.mark.parametrize("damage", ["echo My notes > tasks.md", "rm tasks.md"])
def test_a_backlog_that_lost_rows_is_saved_then_restored(project, damage):
    project.write("tasks.md", TWO_STORIES)
    project.script({"T001:develop": [[{"shell": f"touch work; {damage}"}]]})
    project.tallow("run")
    [event] = project.events("backlog-restored")
    assert project.read("tasks.md") == TWO_STORIES.replace("[ ]", "[x]")
    assert event["lost"] == ["T001", "T002"]
    if "echo" in damage:
        assert project.git("show", f"{event['ref']}:tasks.md") == "My notes"


@pytest.mark.parametrize("damage", ["echo '- Theirs' > docs/deferred-work.md", "rm -r docs"])
def test_uncommitted_deferred_work_that_lost_entries_is_restored(project, damage):
    project.write("docs/deferred-work.md", mine := "### DW-1: Mine\nstatus: open\n")
    project.script(develop=[[{"shell": f"touch work; {damage}"}]])
    project.tallow("run")
    [event] = project.events("backlog-restored")
    assert (project.read("docs/deferred-work.md"), event["lost"]) == (mine, ["DW-1"])
    if "echo" in damage:
        assert project.git("show", f"{event['ref']}:docs/deferred-work.md") == "- Theirs"


def test_unreadable_deferred_work_is_refused_before_anything_is_spent(project):
    (project.root / "deferred-work.md").write_bytes("# Later\n- Café\n".encode("latin-1"))
    assert "deferred-work.md:2" in project.tallow("run", expect=2).stderr


def test_a_tick_on_another_story_stands_and_is_reported(project):
    project.commit({"tasks.md": TWO_STORIES})
    project.script(develop=[[{"shell": "sed -i 's/ ]/x]/' tasks.md"}]])
    project.tallow("run", expect=4)
    assert [event["keys"] for event in project.events("others-marked-done")] == [["T002"]]
    assert project.read("tasks.md") == TWO_STORIES.replace("[ ] T002", "[x] T002")


def test_a_story_set_aside_while_it_was_being_finished_is_reported(project):
    project.script(develop=[[{"shell": "touch work; sed -i 's/ ]/~]/' tasks.md"}]])
    project.tallow("run")
    [event] = project.events("story-not-marked")
    assert "[~]" in event["message"]


@pytest.mark.parametrize("isolation", ["none", "worktree"])
def test_a_done_spec_for_another_listed_story_is_reported(project, isolation):
    project.configure(stories={"isolation": isolation})
    project.commit(
        {"stories.yaml": "".join(f"- {{id: {k}, title: T, description: D}}\n" for k in "ab")}
    )
    marking = r"touch work; mkdir stories; printf -- '---\nstatus: done\n---\n' > stories/b-t.md"
    project.script(develop=[[{"shell": marking}]])
    project.tallow("run")
    assert [event["keys"] for event in project.events("others-marked-done")] == [["b"]]


def test_a_deferred_story_that_its_agent_began_is_to_do_again(project):
    project.commit({"sprint-status.yaml": (board := "development_status:\n  1-1-a: backlog\n")})
    project.script(develop=[[{"shell": "sed -i s/backlog/in-progress/ sprint-status.yaml"}]])
    project.tallow("run", expect=4)
    assert project.read("sprint-status.yaml") == board


def test_a_row_added_during_a_session_is_kept_and_run(project):
    project.script(
        {"T001:develop": [[{"shell": "touch work; echo '- [ ] T002 More' >> tasks.md"}]]}
    )
    project.tallow("run")
    assert project.read("tasks.md") == ONE_STORY.replace("[ ]", "[x]") + "- [x] T002 More\n"


def test_an_agents_edit_of_the_settings_is_reported_and_not_obeyed(project):
    project.configure(limits={"max_tokens_per_story": 1_000})
    before = project.read("tallow.toml")
    project.script(
        develop=[[{"shell": "touch work; sed -i s/1000/9000/ tallow.toml"}, {"spend": 2_000}]]
    )
    [story] = project.json("run")["stories"]
    [event] = project.events("settings-changed")
    assert (story["budget"], story["token_budget_warned"]) == (1_000, True)
    assert "1,000 -> 9,000" in event["message"]
    assert project.read("tallow.toml") == before.replace("1000", "9000")
    assert Path(re.search(r"is in (.*)", event["message"])[1]).read_text() == before
    assert "tallow.toml" not in project.git("ls-files")


def test_a_commit_made_during_a_pause_survives_a_deferral(project):
    project.configure(stories={"verify": ["false"]}, limits={"max_dev_attempts": 1})
    project.script(develop=[[{"shell": "touch work", "say": "BLOCKED: help"}]], repair=[[]])
    project.tallow("run", expect=3)
    project.commit({"mine.txt": "mine\n"}, "Mine")
    project.tallow("resume", expect=4)
    assert project.git("ls-files").split() == ["deferred-work.md", "mine.txt", "tasks.md"]


def test_nothing_is_committed_to_another_branch(project):
    project.script(develop=[[{"shell": "touch work; git switch -qc elsewhere"}]])
    assert "began on main" in project.json("run", expect=3)["reason"]
    project.git("switch", "-q", "main")
    project.tallow("resume")
    assert len(project.subjects()) == 2


def test_a_row_that_the_user_removed_after_a_crash_stays_removed(project):
    project.commit({"tasks.md": TWO_STORIES})
    project.script(develop=[[{"spend": 1}, {"wait_for": "never"}], [{"shell": "touch work"}]])
    project.tallow("run", "--detach")
    project.wait_for_spend(1)
    project.kill_worker()
    project.write("tasks.md", ONE_STORY)
    assert [story["key"] for story in project.json("resume")["stories"]] == ["T001"]
    assert project.events("backlog-changed")[0]["lost"] == ["T002"]
