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


def test_carried_work_whose_later_tasks_are_gone_gets_a_repair_of_its_own(spec_kit):
    pauses_the_run = 'touch "$(git rev-parse --git-common-dir)/BISECT_LOG"; false'
    spec_kit.configure(stories={"verify": [f"{UNTIL_IMPLEMENTED} || ({pauses_the_run})"]})
    spec_kit.script(repair=[[{"shell": "cp work-T010.txt work-T013.txt"}]])
    assert phases(spec_kit.json("run", expect=3)) == {"T010": "carried"}
    (spec_kit.root / ".git/BISECT_LOG").unlink()
    spec_kit.write("tasks.md", TASKS.partition("- [ ] T011")[0])
    assert phases(spec_kit.json("resume")) == {"T010": "done"}
