"""A night says what it found, and no more."""

import pytest

from tallow.night.edits.staging import pending, preview
from tallow.system.errors import RefusedError
from tests.support.nights import SampleNight, adopt_pending, world_tasks
from tests.support.stored import PROJECT_ID

SKILL = ".claude/skills/notes/SKILL.md"


def test_two_validation_tasks_are_too_few_to_confirm_an_edit(tmp_path):
    night = SampleNight(tmp_path, world_tasks(4, 2))
    report = night.go()
    assert (report["confirmed"], report["confirmation"]["verdict"]) == (False, "undecided")
    assert night.page().startswith("# Night 1: Too few to tell")
    assert [proposal.confirmed for proposal in pending(night.store, PROJECT_ID)] == [False] * 2


def test_the_page_counts_tasks_names_files_and_gives_no_advice_that_goes_stale(tmp_path):
    night = SampleNight(tmp_path, world_tasks(4, 4, 4))
    night.go()
    page = night.page()
    assert "Held-out test: 4 of 4 tasks passed" in page
    assert "| tallow-learned/SKILL.md | add |" in page
    assert "| CLAUDE.md | add |" in page
    assert "tallow adopt" not in page


@pytest.mark.parametrize("moved", [".claude/skills/notes", "CLAUDE.md"])
def test_a_file_that_has_moved_since_the_night_is_not_made_again(tmp_path, moved):
    (tmp_path / SKILL).parent.mkdir(parents=True)
    for name in (SKILL, "CLAUDE.md"):
        (tmp_path / name).write_text("# Notes\n")
    night = SampleNight(tmp_path, target_skill_path=SKILL)
    night.go()
    (tmp_path / moved).rename(tmp_path / "elsewhere")
    with pytest.raises(RefusedError, match="moved or deleted"):
        adopt_pending(tmp_path)
    with pytest.raises(RefusedError, match="moved or deleted"):
        [preview(tmp_path, proposal) for proposal in pending(night.store, PROJECT_ID)]
    assert not (tmp_path / moved).exists()

    (tmp_path / "elsewhere").rename(tmp_path / moved)
    adopt_pending(tmp_path)
    assert "SHIPPED" in (tmp_path / SKILL).read_text()
