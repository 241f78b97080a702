import pytest

from tests.support.project import ONE_STORY, TWO_STORIES, phases, wait_for

OPTIONS = "BLOCKED: Which wording?\n1. Sign in\n2. Log in"
ASKS = [[{"spend": 100, "shell": 'echo half > "half-$TALLOW_STORY"', "say": OPTIONS}]]
BUSY = [[{"shell": "touch other"}, {"wait_for": "go"}]]
FINISHES = [[{"spend": 1, "shell": 'mv "half-$TALLOW_STORY" "whole-$TALLOW_STORY"'}]]


@pytest.fixture
def parking(either_isolation):
    either_isolation.commit({"tasks.md": TWO_STORIES})
    either_isolation.configure(stories={"on_question": "park"})
    either_isolation.script({"T001:develop": ASKS}, repair=FINISHES)
    return either_isolation


def test_a_question_with_options_below_it_is_asked_and_nothing_is_committed(project):
    project.script(develop=ASKS)
    [question] = project.json("run", expect=3)["questions"]
    assert question["question"] == "Which wording?\n1. Sign in\n2. Log in"
    assert project.subjects() == ["Start"]


def test_running_again_while_a_question_is_open_offers_to_answer_or_resume(either_isolation):
    project = either_isolation
    project.script(develop=[[{"spend": 100, "say": "BLOCKED: Which port?"}]])
    project.tallow("run", expect=3)
    refusal = project.tallow("run", expect=2).stderr
    assert all(words in refusal for words in ("Which port?", "tallow answer", "tallow resume"))
    assert len(project.launches()) == 1


def test_a_parked_question_holds_up_nothing_and_its_answer_completes_the_story(parking):
    assert phases(parking.json("run", expect=3)) == {"T001": "escalated", "T002": "done"}
    assert parking.git("ls-files", "--cached", "--others").split() == [
        "tallow.toml",
        "tasks.md",
        "work-T002.txt",
    ]
    assert phases(parking.json("answer", "Sign in")) == {"T001": "done", "T002": "done"}
    assert "Their answer: Sign in" in parking.launches()[2]["prompt"]
    assert parking.git("show", "--name-only", "--format=").split() == ["tasks.md", "whole-T001"]
    assert parking.git("status", "--porcelain") == "?? tallow.toml"


def test_one_answer_completes_its_story_and_the_other_question_is_not_paid_for_again(parking):
    parking.script(develop=ASKS, repair=FINISHES)
    parking.tallow("run", expect=3)
    parking.tallow("resume", expect=3)
    status = parking.json("answer", "--story", "T002", "Log in", expect=3)
    assert phases(status) == {"T001": "escalated", "T002": "done"}
    assert parking.stages() == ["T001:develop", "T002:develop", "T002:repair"]


def test_an_answer_given_while_the_run_is_live_is_taken_up_in_it(parking):
    parking.script({"T001:develop": ASKS, "T002:develop": BUSY}, repair=FINISHES)
    parking.tallow("run", "--detach")
    wait_for(lambda: len(parking.launches()) == 2)
    parking.tallow("answer", "Sign in")
    parking.release("go")
    assert set(phases(parking.wait_for_state("finished")).values()) == {"done"}


def test_a_story_that_depends_on_a_parked_one_waits_for_it(parking):
    parking.commit({"tasks.md": ONE_STORY + "- [ ] T002 Build on it (depends on T001)\n"})
    assert phases(parking.json("run", expect=3)) == {"T001": "escalated"}
    assert phases(parking.json("answer", "Sign in")) == {"T001": "done", "T002": "done"}


def test_a_parked_story_that_is_marked_as_skipped_is_deferred_with_its_work(parking):
    parking.tallow("run", expect=3)
    assert "tallow answer" in parking.tallow("run", expect=2).stderr
    parking.write("tasks.md", parking.read("tasks.md").replace("[ ]", "[-]"))
    story = parking.json("resume", expect=4)["stories"][0]
    assert parking.git("show", f"{story['saved_ref']}:half-T001") == "half"
    assert not (parking.root / "half-T001").exists()


def test_another_agents_tick_never_commits_parked_work(parking):
    ticks_all = [[{"shell": r"touch two; sed -i 's/\[ \]/[x]/' tasks.md"}]]
    parking.script({"T001:develop": ASKS, "T002:develop": ticks_all})
    parking.tallow("run", expect=3)
    assert phases(parking.json("resume", expect=3)) == {"T001": "escalated", "T002": "done"}
    assert "[ ] T001" in parking.git("show", "HEAD:tasks.md")


def test_an_answered_story_waits_at_a_checkpoint_like_any_other(parking):
    parking.configure(stories={"pause_after": "story"})
    parking.script({"T001:develop": ASKS, "T002:develop": BUSY}, repair=FINISHES)
    parking.tallow("run", "--detach")
    wait_for(lambda: len(parking.launches()) == 2)
    parking.tallow("answer", "Sign in")
    parking.release("go")
    assert phases(parking.wait_for_state("paused")) == {"T001": "escalated", "T002": "done"}


def test_files_that_parked_work_has_git_ignore_come_back_with_it(parking):
    installs = "echo deps/ > .gitignore; mkdir deps; echo x > deps/lib"
    parking.script(
        {"T001:develop": [[{"shell": installs, "say": OPTIONS}]]},
        repair=[[{"shell": "cp deps/lib used"}]],
    )
    parking.tallow("run", expect=3)
    parking.tallow("answer", "Sign in")
    assert parking.git("ls-files").split() == [".gitignore", "tasks.md", "used", "work-T002.txt"]


@pytest.fixture
def in_place(project):
    project.commit({"tasks.md": TWO_STORIES, "shared": "old\n"})
    project.configure(stories={"on_question": "park", "review": False})
    return project


def test_parked_work_that_conflicts_with_later_stories_goes_to_the_agent_with_both_sides(in_place):
    in_place.script(
        {
            "T001:develop": [[{"shell": "echo first > shared", "say": OPTIONS}]],
            "T002:develop": [[{"shell": "grep old shared && echo second > shared"}]],
        },
        repair=[[{"shell": "grep first shared && grep second shared && echo both > shared"}]],
    )
    in_place.tallow("run", expect=3)
    in_place.tallow("answer", "Sign in")
    assert "conflict markers in shared" in in_place.launches()[2]["prompt"]
    assert in_place.git("show", "HEAD:shared") == "both"


def test_a_parked_storys_own_commits_are_undone_until_it_goes_on(in_place):
    commits = "touch half-T001; git add half-T001; git commit -qm Half"
    in_place.script({"T001:develop": [[{"shell": commits, "say": OPTIONS}]]}, repair=FINISHES)
    in_place.tallow("run", expect=3)
    assert "half-T001" not in in_place.git("ls-files")
    in_place.tallow("answer", "Sign in")
    assert in_place.git("ls-files").split() == ["shared", "tasks.md", "whole-T001", "work-T002.txt"]


def test_parked_work_never_comes_back_over_the_users_edits(in_place):
    in_place.script({"T001:develop": ASKS}, repair=FINISHES)
    in_place.tallow("run", expect=3)
    in_place.write("shared", "mine\n")
    assert "shared" in in_place.json("answer", "Sign in", expect=3)["reason"]
    in_place.git("commit", "-qam", "Mine")
    in_place.tallow("resume")
    assert (in_place.read("shared"), in_place.read("whole-T001")) == ("mine\n", "half\n")


def test_giving_a_parked_story_up_leaves_a_later_storys_file_of_the_same_name(in_place):
    commits = "touch same; git add same; git commit -qm Half"
    in_place.script(
        {"T001:develop": [[{"shell": commits, "say": OPTIONS}]]},
        develop=[[{"shell": "touch same"}]],
    )
    in_place.tallow("run", expect=3)
    in_place.write("tasks.md", in_place.read("tasks.md").replace("[ ]", "[-]"))
    in_place.tallow("resume", expect=4)
    assert "same" in in_place.git("ls-files").split()


def test_the_agent_is_told_of_parked_work_that_git_cannot_merge(in_place):
    in_place.script(
        {
            "T001:develop": [[{"shell": r"printf '\0one' > shared", "say": OPTIONS}]],
            "T002:develop": [[{"shell": r"printf '\0two' > shared"}]],
        }
    )
    [story, _] = in_place.json("run", expect=3)["stories"]
    in_place.tallow("answer", "Sign in")
    prompt = in_place.launches()[2]["prompt"]
    assert "changed shared too" in prompt
    assert story["saved_ref"] in prompt
