"""The libraries that the extension installs are those that the server asks for."""

import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

REPOSITORY = Path(__file__).parents[1]


def test_every_dependency_is_pinned_within_its_bounds():
    lines = (REPOSITORY / "client-vscode/requirements.txt").read_text().splitlines()
    pins = dict(line.split()[0].split("==") for line in lines if not line.startswith(" "))
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]

    for wanted in map(Requirement, project["dependencies"]):
        pinned = pins.get(canonicalize_name(wanted.name))
        assert pinned, f"{wanted.name} is not pinned. Run `make pins`."
        assert pinned in wanted.specifier, f"{wanted} is pinned at {pinned}. Run `make pins`."
