import pytest

from tests.support.project import phases

TASKS = """\
## Phase 3: User Story 1 - Lend a tool

### Tests for User Story 1 (OPTIONAL)

- [ ] T010 [P] [US1] Contract test for lending
- [ ] T011 [P] [US1] Integration test for lending

### Implementation for User Story 1

- [ ] T012 [P] [US1] Create the Loan model
- [ ] T013 [US1] Implement the endpoint (depends on T010, T012)
- [ ] T014 [US1] Add logging

## Phase 4: Polish

- [ ] T015 Write the guide
"""
KEYS = [f"T01{number}" for number in range(6)]
UNTIL_IMPLEMENTED = "test ! -e work-T010.txt || test -e work-T013.txt"


@pytest.fixture
def spec_kit(either_isolation):
    project = either_isolation
    project.commit({"tasks.md": TASKS})
    isolated = project.settings["stories"]["isolation"] == "worktree"
    project.configure(stories={"verify": [UNTIL_IMPLEMENTED], "parallel": 3 if isolated else 1})
    return project


def test_tests_written_first_are_committed_with_the_task_that_makes_them_pass(spec_kit):
    status = spec_kit.json("run")
    assert phases(status) == dict.fromkeys(KEYS, "done")
    assert spec_kit.stages() == [f"{key}:develop" for key in KEYS]
    assert [subject[:4] for subject in spec_kit.subjects()[2:]] == ["T013", "T014", "T015"]
    together = spec_kit.git("show", "--name-only", "--format=", "HEAD~2").split()
    assert together == ["tasks.md", *(f"work-{key}.txt" for key in KEYS[:4])]
    assert {each["commit"] for each in status["stories"][:4]} == {spec_kit.git("rev-parse", "@~2")}
    reported = spec_kit.json("report")["stories"][:4]
    assert [each["committed_with"] for each in reported] == ["T013"] * 3 + [None]
    assert reported[3]["change"]["files"] == 4
    assert spec_kit.read("tasks.md") == TASKS.replace("[ ]", "[x]")
    assert spec_kit.git("worktree", "list").count("\n") == 0


def test_tests_that_never_pass_are_deferred_with_their_tasks_and_nothing_red_lands(spec_kit):
    spec_kit.configure(stories={"verify": ["test ! -e work-T010.txt"]})
    status = spec_kit.json("run", expect=4)
    assert phases(status) == dict.fromkeys(KEYS[:5], "deferred") | {"T015": "done"}
    assert [stage for stage in spec_kit.stages() if "repair" in stage] == ["T014:repair"]
    saved = spec_kit.git("ls-tree", "--name-only", status["stories"][4]["saved_ref"])
    assert saved.count("work-") == 5
    assert spec_kit.read("tasks.md") == TASKS.replace("[ ] T015", "[x] T015")


def test_a_limit_on_stories_does_not_part_tests_from_their_tasks(spec_kit):
    assert phases(spec_kit.json("run", "--max-stories", "1")) == dict.fromkeys(KEYS[:4], "done")


@pytest.fixture
def paused_between_tasks(spec_kit):
    """A bisect begins once T010 is verified: in place, when its own commit is set aside."""
    bisect = spec_kit.root / ".git/BISECT_LOG"
    in_a_worktree = f"test -d .git || touch '{bisect}'; {UNTIL_IMPLEMENTED}"
    spec_kit.configure(stories={"verify": [in_a_worktree]})
    spec_kit.hook("post-commit", f"! git log -1 | grep -q Set-Aside || touch '{bisect}'")
    commits = "touch work-T010.txt; git add work-T010.txt; git commit -qm Tests"
    spec_kit.script(develop=[[{"shell": commits}]])
    assert phases(spec_kit.json("run", expect=3)) == {"T010": "carried"}
    bisect.unlink()
    spec_kit.configure(stories={"verify": [UNTIL_IMPLEMENTED]})
    return spec_kit


def test_carried_work_whose_later_tasks_are_gone_gets_a_repair_of_its_own(paused_between_tasks):
    project = paused_between_tasks
    project.script(repair=[[{"shell": "cp work-T010.txt work-T013.txt"}]])
    project.write("tasks.md", TASKS.partition("- [ ] T011")[0])
    assert phases(project.json("resume")) == {"T010": "done"}


def test_a_new_run_does_not_pay_for_carried_work_again(paused_between_tasks):
    assert "tallow resume" in paused_between_tasks.tallow("run", expect=2).stderr


def test_a_task_that_adds_nothing_to_the_carried_work_is_not_ticked(spec_kit):
    spec_kit.script({"T011:develop": [[{"say": "Hm."}]]}, repair=[[{"say": "Hm."}]])
    assert phases(spec_kit.json("run", expect=4))["T011"] == "deferred"
    assert "[ ] T011" in spec_kit.read("tasks.md")
