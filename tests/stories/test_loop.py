import json

import pytest

from tests.support.project import ONE_STORY, TWO_STORIES, phases

BOARD = "development_status:\r\n  epic-1: done\r\n  1-1-a: backlog # first\r\n  2-1-b: backlog\r\n"


def verdict(word, *findings):
    return [{"spend": 10, "say": json.dumps({"verdict": word, "findings": findings})}]


def stages(project):
    return [launch["stage"] for launch in project.launches()]


def test_each_story_is_developed_reviewed_committed_and_marked(project):
    project.commit({"tasks.md": TWO_STORIES})
    status = project.json("run")
    assert phases(status) == {"T001": "done", "T002": "done"}
    assert stages(project) == ["develop", "review"] * 2
    assert "T001" in project.launches()[0]["prompt"]
    assert "Add the first thing" in project.launches()[0]["prompt"]
    assert project.subjects()[2:] == ["T001: Add the first thing", "T002: Add the second thing"]
    assert project.git("show", "--name-only", "--format=").split() == ["tasks.md", "work-T002.txt"]
    assert project.read("tasks.md") == TWO_STORIES.replace("[ ]", "[x]")
    assert project.git("status", "--porcelain") == "?? tallow.toml"
    assert status["usage"].items() >= project.billed().items()


@pytest.mark.parametrize(
    ("flags", "key"),
    [
        (["--story", "2-1-b"], "2-1-b"),
        (["--epic", "2"], "2-1-b"),
        (["--max-stories", "1"], "1-1-a"),
    ],
)
def test_flags_choose_the_stories_and_only_their_status_changes(project, flags, key):
    project.commit({"sprint-status.yaml": BOARD})
    project.configure(stories={"backlog": "sprint-status.yaml"})
    assert phases(project.json("run", *flags)) == {key: "done"}
    assert project.read("sprint-status.yaml") == BOARD.replace(f"{key}: backlog", f"{key}: done")


def test_a_failed_check_is_repaired_with_its_output(project):
    project.configure(
        stories={"verify": ["true", "test -f fixed || { echo MISSING-$((6*7)); false; }"]}
    )
    project.script(repair=[[{"spend": 1, "shell": "touch fixed"}]])
    assert phases(project.json("run")) == {"T001": "done"}
    assert stages(project) == ["develop", "repair", "review"]
    assert "MISSING-42" in project.launches()[1]["prompt"]


def test_saying_done_and_ticking_the_box_is_not_done(project):
    project.script(develop=[[{"spend": 1, "shell": "sed -i 's/ ]/x]/' tasks.md", "say": "Done!"}]])
    assert phases(project.json("run", expect=4)) == {"T001": "deferred"}
    assert project.read("tasks.md") == ONE_STORY
    assert "changed no file" in project.read("deferred-work.md")


def test_a_story_named_like_a_file_may_change_only_that_file(project):
    project.commit({"tasks.md": "- [ ] Changelog\n"})
    project.script(develop=[[{"shell": "echo New >> CHANGELOG.md"}]])
    assert phases(project.json("run")) == {"changelog": "done"}


def test_out_of_attempts_the_work_is_saved_and_the_next_story_starts_clean(project):
    project.commit({"tasks.md": TWO_STORIES, "kept.txt": "mine\n", "gone.txt": "mine\n"})
    project.configure(stories={"verify": ["test ! -e 'new [1].txt'"]})
    mess = (
        "echo new > 'new [1].txt'; echo theirs > kept.txt; git rm -q gone.txt; mkdir d; touch d/é"
    )
    project.script({"T001:develop": [[{"shell": mess}]], "T001:repair": [[{"spend": 1}]]})
    status = project.json("run", expect=4)
    ref = status["stories"][0]["saved_ref"]
    assert phases(status) == {"T001": "deferred", "T002": "done"}
    assert project.git("show", f"{ref}:new [1].txt") == "new"
    assert project.git("show", f"{ref}:kept.txt") == "theirs"
    assert project.read("kept.txt") == project.read("gone.txt") == "mine\n"
    assert not (project.root / "d").exists()
    assert ref in project.read("deferred-work.md")
    assert "location: tasks.md:3\n" in project.read("deferred-work.md")
    assert project.git("status", "--porcelain") == "?? tallow.toml"


def test_a_deferral_undoes_the_agents_commit_without_discarding_it(project):
    project.configure(stories={"verify": ["false"]}, limits={"max_dev_attempts": 1})
    project.script(develop=[[{"shell": "touch bad && git add bad && git commit -qm Bad"}]])
    project.tallow("run", expect=4)
    assert project.subjects() == ["Start", "Bad", "Defer T001"]
    assert project.git("ls-files").split() == ["deferred-work.md", "tasks.md"]


def test_work_that_the_agent_committed_counts_as_a_change(project):
    project.script(develop=[[{"shell": "touch good && git add good && git commit -qm Good"}]])
    assert phases(project.json("run")) == {"T001": "done"}
    assert project.subjects() == ["Start", "Good", "T001: Add the first thing"]


def test_review_findings_reach_a_repair_and_use_no_attempt(project):
    project.configure(limits={"max_dev_attempts": 1})
    project.script(review=[verdict("changes", "Name it well"), verdict("approve")])
    assert phases(project.json("run")) == {"T001": "done"}
    assert stages(project) == ["develop", "review", "repair", "review"]
    assert "Name it well" in project.launches()[2]["prompt"]


def test_a_review_without_a_verdict_is_never_an_approval(project):
    project.configure(limits={"max_review_cycles": 2})
    project.script(review=[[{"say": "Looks good to me"}]])
    assert phases(project.json("run", expect=4)) == {"T001": "deferred"}
    assert stages(project) == ["develop", "review", "review"]


def test_what_a_reviewer_edits_is_verified_again(project):
    project.configure(stories={"verify": ["test ! -e broken"]}, limits={"max_dev_attempts": 1})
    project.script(review=[[{"shell": "touch broken"}, *verdict("approve")]])
    assert phases(project.json("run", expect=4)) == {"T001": "deferred"}


def test_review_can_be_turned_off_and_no_verify_earns_a_warning(project):
    project.configure(stories={"review": False, "verify": None})
    assert "No verify commands" in project.tallow("run").stdout
    assert stages(project) == ["develop"]


@pytest.mark.parametrize(
    "script",
    [
        {"develop": [[{"shell": "echo a > work", "say": "BLOCKED: which port?"}]], "repair": [[]]},
        {
            "develop": [[{"shell": "echo a > work"}]],
            "repair": [[]],
            "review": [verdict("escalate", "which port?"), verdict("approve")],
        },
    ],
)
def test_an_escalation_pauses_keeps_the_work_and_goes_on_from_it(project, script):
    project.script(script)
    status = project.json("run", expect=3)
    assert (status["state"], phases(status)) == ("paused", {"T001": "escalated"})
    assert "which port?" in status["reason"]
    assert project.read("work") == "a\n"
    assert phases(project.json("resume")) == {"T001": "done"}
    assert project.git("show", "HEAD:work") == "a"


@pytest.mark.parametrize(("mark", "phase", "code"), [("x", "done", 0), ("-", "deferred", 4)])
def test_a_person_can_settle_an_escalated_story_in_the_backlog(project, mark, phase, code):
    project.script(develop=[[{"shell": "touch work", "say": "BLOCKED: help"}]])
    project.tallow("run", expect=3)
    project.write("tasks.md", ONE_STORY.replace("[ ]", f"[{mark}]"))
    assert phases(project.json("resume", expect=code)) == {"T001": phase}
    assert stages(project) == ["develop"]


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        ({"agent": {"command": ["no-such-agent"]}}, "no-such-agent"),
        ({"stories": {"verify": ["no-such-checker"]}}, "no-such-checker"),
    ],
)
def test_a_missing_program_pauses_and_uses_no_attempt(project, broken, cause):
    working = dict(project.settings)
    project.configure(**broken)
    status = project.json("run", expect=3)
    assert cause in status["reason"]
    project.configure(**working)
    [story] = project.json("resume")["stories"]
    assert (story["phase"], story["failed_attempts"]) == ("done", 0)


def test_a_hung_verify_command_fails_the_attempt(project):
    project.configure(
        stories={"verify": ["sleep 600"], "verify_timeout_min": 0.002},
        limits={"max_dev_attempts": 1},
    )
    assert "timed out" in project.json("run", expect=4)["stories"][0]["reason"]


def test_a_failing_commit_hook_pauses_and_resume_pays_for_nothing(project):
    hook = project.root / ".git/hooks/pre-commit"
    project.write(".git/hooks/pre-commit", "#!/bin/sh\necho not today\nexit 1\n")
    hook.chmod(0o755)
    assert "not today" in project.json("run", expect=3)["reason"]
    hook.unlink()
    assert phases(project.json("resume")) == {"T001": "done"}
    assert stages(project) == ["develop", "review"]


def test_a_key_and_title_stay_text(project):
    project.commit(
        {"sprint-status.yaml": 'development_status:\n  "--all ../$(touch pwned)": backlog\n'}
    )
    project.configure(stories={"backlog": "sprint-status.yaml", "verify": ["false"]})
    project.script(develop=[[{"shell": "touch work"}]])
    [story] = project.json("run", expect=4)["stories"]
    assert story["key"] == "--all ../$(touch pwned)"
    assert project.git("ls-tree", "--name-only", story["saved_ref"], "work") == "work"
    assert not list(project.root.parent.rglob("pwned"))
