import shutil
from pathlib import Path

import pytest

from tallow.backlog.files import mark_done, read_backlog
from tallow.backlog.model import Status


@pytest.fixture
def path(tmp_path):
    (tmp_path / "stories").mkdir()
    sample = Path(__file__).parent / "samples/11-in-order.stories.yaml"
    return shutil.copyfile(sample, tmp_path / "stories.yaml")


def write_spec(path, name, status):
    (path.parent / "stories" / name).write_text(f"---\nstatus: {status}\n---\n")


def test_each_story_waits_for_the_last_and_has_its_checkpoints(path):
    stories = read_backlog(path).stories
    assert [(s.depends_on, s.spec_checkpoint, s.done_checkpoint) for s in stories] == [
        ((), True, False),
        (("010",), False, True),
        (("b",), False, False),
    ]
    assert "Leave the labels alone." in stories[0].text
    assert stories[1].closes_deferred == ("DW-1",)


def test_a_change_in_a_spec_is_seen_at_once(path):
    assert read_backlog(path).find("b").status is Status.TODO
    write_spec(path, "B-weigh.md", "In Review")
    assert read_backlog(path).find("b").status is Status.REVIEW


@pytest.mark.parametrize(
    "specs",
    [
        {"b-x.md": "blocked"},
        {"b-x.md": "someday"},
        {"b-unresolved.md": "draft"},
        {"b-x.md": "done", "b-y.md": "done"},
    ],
)
def test_the_queue_stops_at_an_unsettled_story(path, specs):
    for name, status in specs.items():
        write_spec(path, name, status)
    assert ["stories/b-" in story.held for story in read_backlog(path).stories] == [0, 1, 1]


def test_a_plan_without_a_status_is_given_one(path):
    (plan := path.parent / "stories/b-plan.md").write_text("# Plan\n")
    mark_done(path, "b")
    assert plan.read_text() == "---\nstatus: done\n---\n# Plan\n"


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ("{id: b, title: t}", '"description"'),
        ("{id: b c, title: t, description: d}", '"id"'),
        ("{id: A, title: t, description: d}", "letter case"),
        ("{id: a-2, title: t, description: d}", "would pass for"),
        ("{id: b, title: t, description: d, status: done}", '"status"'),
        ("{id: b, title: t, description: d, spec_checkpoint: 'true'}", "true or false"),
        ("{id: b, title: t", "not valid YAML"),
    ],
)
def test_nothing_starts_past_a_mistake(path, second, cause):
    first, last = (f"{{id: {key}, title: t, description: d}}" for key in "az")
    path.write_text(f"- {first}\n- {second}\n- {last}\n")
    backlog = read_backlog(path)
    assert [problem.line for problem in backlog.problems if cause in problem.message] == [2]
    assert not any(story.startable for story in backlog.stories[1:])
