import json
from pathlib import Path

import pytest

from tallow.backlog.files import parse_backlog


def read(*stories):
    return parse_backlog(Path("prd.json"), json.dumps({"userStories": stories}, indent=1))


def test_a_story_has_its_priority_criteria_and_dependencies():
    first, second = read(
        {"id": 1, "passes": False, "acceptanceCriteria": ["Fits a page"], "dependsOn": ["b"]},
        {"id": "b", "passes": False, "priority": 2},
    ).stories
    assert "Acceptance criteria:\n- Fits a page" in first.text
    assert first.depends_on == ("b",)
    assert second.priority == 2 < first.priority


@pytest.mark.parametrize(
    ("story", "line", "cause"),
    [
        ("text", 3, '"id"'),
        ({"id": None, "passes": False}, 3, '"id"'),
        ({"id": "a"}, 4, '"passes": false'),
        ({"id": "a", "passes": "true"}, 4, '"passes": false'),
    ],
)
def test_a_mistaken_story_does_not_stop_the_others(story, line, cause):
    backlog = read(story, {"id": "b", "passes": False})
    assert [story.key for story in backlog.stories if story.startable] == ["b"]
    assert [problem.line for problem in backlog.problems if cause in problem.message] == [line]


@pytest.mark.parametrize(
    ("text", "line"), [('{\n"stories": [\n}', 3), ("[" * 100_000, 1)], ids=["unclosed", "deep"]
)
def test_invalid_json_names_its_line(text, line):
    problems = parse_backlog(Path("prd.json"), text).problems
    assert [problem.line for problem in problems if "not valid JSON" in problem.message] == [line]
