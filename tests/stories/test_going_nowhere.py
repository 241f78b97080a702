"""One bad story costs one story, and a bad environment almost nothing."""

import pytest

from tests.support.project import TWO_STORIES, phases

FIVE_STORIES = "".join(f"- [ ] T00{n} Add thing {n}\n" for n in range(1, 6))


@pytest.fixture
def guarded(either_isolation):
    either_isolation.commit({"tasks.md": FIVE_STORIES})
    either_isolation.configure(limits={"max_deferrals_in_a_row": 2})
    return either_isolation


@pytest.mark.parametrize("ending", [{"wait_for": "never"}, {"say": "I have wrapped up."}])
def test_a_runaway_story_is_deferred_once_and_the_run_goes_on(either_isolation, ending):
    project = either_isolation
    project.commit({"tasks.md": TWO_STORIES})
    limits = {"max_tokens_per_story": 500, "session_budget_grace_s": 0.5}
    project.configure(limits=limits | {"story_budget_mode": "enforce"})
    project.script({"T001:develop": [[{"shell": "touch half"}, {"spend": 600}, ending]]})
    status = project.json("run", expect=4)
    assert phases(status) == {"T001": "deferred", "T002": "done"}
    assert "max_tokens_per_story" in status["stories"][0]["reason"]
    assert project.git("ls-tree", "--name-only", status["stories"][0]["saved_ref"], "half")
    assert "T001 (it is over max_tokens_per_story)" in project.json("run")["reason"]
    assert project.stages() == ["T001:develop", "T002:develop"]


@pytest.mark.parametrize("stage", ["develop", "review"])
def test_a_safety_refusal_defers_that_story_at_once(project, stage):
    project.commit({"tasks.md": TWO_STORIES})
    refusal = {"spend": 5, "report": {"safety_refusal": "I cannot help with that."}}
    project.script({f"T001:{stage}": [[refusal]]})
    status = project.json("run", expect=4)
    assert phases(status) == {"T001": "deferred", "T002": "done"}
    assert "cannot help" in status["stories"][0]["reason"]
    assert project.stages().count(f"T001:{stage}") == 1


def test_checks_that_were_red_before_pause_the_run_and_cost_nothing_more(guarded):
    service = guarded.agent_folder / "service"
    guarded.configure(stories={"verify": [f"test -e {service} || (echo no-$((6*7)); false)"]})
    status = guarded.json("run", expect=3)
    assert "no-42" in status["reason"]
    assert phases(status) == {"T001": "verifying"}
    guarded.tallow("resume", expect=3)
    assert guarded.stages() == ["T001:develop", "T001:repair"]
    service.touch()
    assert set(phases(guarded.json("resume")).values()) == {"done"}
    assert guarded.git("show", "HEAD:work-T001.txt") == "work\nwork"


def test_a_commit_that_mends_red_checks_lets_the_paused_story_go_on(guarded):
    guarded.configure(stories={"verify": ["test -e mended"]})
    guarded.tallow("run", "--max-stories", "1", expect=3)
    guarded.commit({"mended": ""})
    assert phases(guarded.json("resume")) == {"T001": "done"}
    assert guarded.stages() == ["T001:develop", "T001:repair"]


def test_a_story_that_mends_red_checks_still_lands(guarded):
    guarded.configure(stories={"verify": ["test -e mended"]})
    guarded.script(repair=[[{"shell": "touch mended"}]])
    assert phases(guarded.json("run", "--max-stories", "1")) == {"T001": "done"}


def test_only_deferrals_in_a_row_pause_the_run_and_a_resume_goes_on(project):
    project.commit({"tasks.md": FIVE_STORIES})
    project.configure(
        stories={"verify": ["! ls work-T00[134].txt"], "review": False},
        limits={"max_deferrals_in_a_row": 2, "max_dev_attempts": 1},
    )
    status = project.json("run", expect=3)
    assert [*phases(status).values()] == ["deferred", "done", "deferred", "deferred"]
    assert "max_deferrals_in_a_row" in status["reason"]
    assert phases(project.json("resume", expect=4))["T005"] == "done"


def test_left_unset_red_checks_defer_every_story(project):
    project.commit({"tasks.md": FIVE_STORIES})
    project.configure(stories={"verify": ["false"]}, limits={"max_dev_attempts": 1})
    assert [*phases(project.json("run", expect=4)).values()] == ["deferred"] * 5
