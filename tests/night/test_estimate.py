import pytest

from tallow.config.models import Settings
from tallow.night.edits.documents import read_documents
from tallow.night.estimate import estimate_night, small_cap_warning
from tests.support.night_world import write_project
from tests.support.nights import world_tasks


def estimate(root, cap=0, mode="step", backend="openai", tasks=None, **night):
    write_project(root)
    night |= {"model": {"backend": backend}}
    settings = Settings.model_validate({"limits": {"night_budget_mode": mode}, "night": night})
    tasks = tasks or world_tasks(8, 8, 2)
    return estimate_night(root, tasks, read_documents(root, settings), settings, cap)


def test_each_step_is_cheaper_with_the_cache(tmp_path):
    steps = estimate(tmp_path)
    assert [(step.name, step.calls) for step in steps] == [
        ("consolidation", 16),
        ("skill edits", 9),
        ("memory edits", 15),
        ("final validation, round 1", 16),
        ("held-out test", 2),
    ]
    assert all(step.cached.weighted < step.uncached.weighted / 3 for step in steps)
    assert all(step.cached.fits and step.uncached.fits for step in steps)


@pytest.mark.parametrize(("spare", "fitting"), [(0, 1), (1, 2)])
def test_a_step_fits_while_anything_is_left_and_else_a_warning_says_so(tmp_path, spare, fitting):
    cap = estimate(tmp_path)[0].cached.weighted + spare
    steps = estimate(tmp_path, cap)
    assert sum(step.cached.fits for step in steps) == fitting
    assert sum(step.uncached.fits for step in steps) == 1
    assert bool(small_cap_warning(steps, cap)) == (fitting == 1)


def test_in_strict_mode_a_step_needs_room_for_a_hold_too(tmp_path):
    cap = estimate(tmp_path)[0].cached.weighted + 1
    assert not any(step.cached.fits for step in estimate(tmp_path, cap, "strict"))


def test_the_mock_is_free_and_a_handoff_has_no_cache(tmp_path):
    assert all(step.uncached.fits for step in estimate(tmp_path, 1, backend="mock"))
    assert all(step.cached == step.uncached for step in estimate(tmp_path, backend="handoff"))


def test_fan_out_adds_the_steps_of_each_skill_that_exists(tmp_path):
    skill = tmp_path / ".claude/skills/notes/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("# Notes\n")
    tasks = world_tasks(skill_hint="notes") + world_tasks(prefix="u", skill_hint="gone")
    names = [step.name for step in estimate(tmp_path, tasks=tasks, multi_skill_fanout=True)]
    assert names[4:6] == ["skill group notes: consolidation", "skill group notes: skill edits"]
    assert len(names) == 7
