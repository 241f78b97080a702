import re
from pathlib import Path

import pytest

from tallow.backlog.formats import KINDS, kinds_by_name

EXTENSION = Path(__file__).parents[2] / "client-vscode/src/project.ts"
PLACES = [(kind, place) for kind in KINDS for place in kind.places.split() if "{" not in place]
# These names are too common, or too deep, to start a server for. A first command starts it.
NOT_MARKERS = {
    "todo.md",
    "tasks/tasks.json",
    "specs/*/tasks.md",
    "specs/*/stories.yaml",
    "sprint-artifacts/sprint-status.yaml",
    "scripts/ralph/prd.json",
    "ralph/prd.json",
}


def test_the_extension_starts_in_a_project_with_any_format():
    listed = re.search(r"const MARKERS = \[(.*?)\];", EXTENSION.read_text(), re.DOTALL)[1]
    markers = tuple(f"{name}/" for name in re.findall(r'"(.*?)"', listed))
    places = {place.removeprefix("docs/") for _, place in PLACES}
    assert {place for place in places if not f"{place}/".startswith(markers)} <= NOT_MARKERS


@pytest.mark.parametrize(("kind", "place"), PLACES, ids=[place for _, place in PLACES])
def test_what_is_found_in_a_formats_place_is_read_in_that_format(kind, place):
    first, *others = kinds_by_name(Path("/project", place.replace("*", "name")))
    assert kind is first or (first.by_content and kind is others[0])
    assert bool(kind.format.claims) >= kind.by_content
