import os

import pytest

from tallow.backlog.bmad import dev_skill
from tallow.backlog.files import read_backlog
from tallow.backlog.specs import SkillResult, skill_result, spec_path, story_files


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.fixture
def board(tmp_path):
    rows = "".join(f"  {key}: backlog\n" for key in ("1-2-form", "2-1-a", "2-1-b", "../up"))
    text = f"story_location: docs/old\ndevelopment_status:\n{rows}"
    return write(tmp_path / "out/sprint-status.yaml", text)


@pytest.mark.parametrize(
    ("key", "names", "found"),
    [
        ("1-2-form", "out/stories/1-2-form.md out/spec-1-2-form.md out/1-2-x.md", 2),
        ("1-2-form", "out/spec-1-2-renamed.md out/spec-1-20-x.md out/spec-1-2a-x.md", 1),
        ("1-2-form", "docs/old/story-1.2.md", 1),
        ("1-2-form", "out/1-2-x.md out/1-2-y.md", 0),
        ("2-1-a", "out/2-1-b.md", 0),
    ],
)
def test_files_are_found_by_key_or_by_unique_numbers(tmp_path, board, key, names, found):
    paths = [write(tmp_path / name) for name in names.split()]
    assert story_files(tmp_path, board, key) == paths[:found]


def test_where_a_plan_belongs(tmp_path, board):
    first, *_, last = read_backlog(board).stories
    assert spec_path(tmp_path, board, first) == board.with_name("spec-1-2-form.md")
    assert spec_path(tmp_path, board, last) == board.with_name("spec-up.md")
    listed = write(tmp_path / "stories.yaml", "- {id: a, title: Count jars, description: d}")
    (story,) = read_backlog(listed).stories
    assert spec_path(tmp_path, listed, story) == tmp_path / "stories/a-count-jars.md"


def test_the_newer_name_of_the_skill_is_preferred(tmp_path):
    assert dev_skill(tmp_path) is None
    write(tmp_path / ".claude/skills/bmad-dev-auto/SKILL.md")
    assert dev_skill(tmp_path) == "bmad-dev-auto"
    write(tmp_path / ".agents/skills/bmad-build-auto/SKILL.md")
    assert dev_skill(tmp_path) == "bmad-build-auto"


@pytest.mark.parametrize(
    ("front", "body", "result"),
    [
        (
            "status: 'Done'\ncloses_deferred: [DW-1]",
            "## Auto Run Result\nStatus: blocked\n## Auto Run Result\nStatus: review\nAll in.\n"
            "```\n## Auto Run Result\nStatus: blocked\n```",
            SkillResult("done", "All in.", ("DW-1",)),
        ),
        (
            "status: done",
            "## Auto Run Result\n- **Status:** Blocked\nWhich bank?\n## Notes\nOther.",
            SkillResult("blocked", "Which bank?"),
        ),
        (
            "status: done",
            "## Auto Run Result\nStatus: blocked (no subagents)",
            SkillResult("blocked", "(no subagents)"),
        ),
        (
            "status: awaiting_operator\noperator_actions:\n  - Buy the domain.",
            "",
            SkillResult("awaiting-operator", "Buy the domain."),
        ),
        ("title: A plan", "", None),
    ],
)
def test_the_result_that_the_skill_left(tmp_path, board, front, body, result):
    write(board.with_name("spec-1-2-form.md"), f"---\n{front}\n---\n{body}")
    assert skill_result(tmp_path, board, "1-2-form", since=0) == result


@pytest.mark.parametrize("name", ["spec-1-2-form.md", "bmad-dev-auto-result-x.md"])
def test_an_earlier_sessions_result_does_not_count(tmp_path, board, name):
    os.utime(write(board.with_name(name), "---\nstatus: blocked\n---\n"), (100, 100))
    assert skill_result(tmp_path, board, "1-2-form", since=100).status == "blocked"
    assert skill_result(tmp_path, board, "1-2-form", since=101) is None
