import gc
import os

import pytest

from tallow.runs.liveness import live_runs
from tallow.runs.project import find_project
from tallow.runs.stop import stop
from tallow.store.database import Store
from tests.support.project import SampleProject

# These run first and in this order, since a slow test at the end leaves the other workers idle.
SLOW_TESTS = (
    "tests/e2e/test_vscode_",
    "tests/e2e/test_hooked_projects.py",
    "tests/e2e/test_agent_",
    "tests/crashes/",
    "tests/pinned/",
    "tests/cli/",
    "tests/stories/",
    "tests/checkouts/",
    "tests/runs/",
    "tests/lsp/",
    "tests/onboarding/",
)


def pytest_collection_modifyitems(items):
    def rank(item):
        ranks = (number for number, path in enumerate(SLOW_TESTS) if path in item.nodeid)
        return next(ranks, len(SLOW_TESTS))

    items.sort(key=rank)
    # Each search for garbage would otherwise go through all that collecting has loaded.
    gc.freeze()


@pytest.fixture(autouse=True)
def scratch_user(tmp_path_factory, monkeypatch):
    """Give each test a home and a data directory of its own, and none of the developer's keys."""
    home = tmp_path_factory.mktemp("home")
    kept = {
        "PATH",
        "TMPDIR",
        "CI",
        "CODE_SERVER",
        "OLD_CODE_SERVER",
        "CHROMIUM",
        "NEOVIM",
        "GH",
        "GLAB",
        "OTEL_TUI",
        "BEADS",
        "AGENT_NODE",
        "PYTEST_CURRENT_TEST",
    }
    for name in os.environ.keys() - kept:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.setenv("TALLOW_DATA_DIR", str(home / "data"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    (home / ".gitconfig").write_text(
        "[user]\nname = Tallow tests\nemail = tests@example.invalid\n[init]\ndefaultBranch = main\n"
    )
    return home


@pytest.fixture(params=["none", "worktree"])
def either_isolation(request, project):
    """The project without reviews, once in place and once with worktrees."""
    project.configure(stories={"isolation": request.param, "review": False})
    return project


@pytest.fixture
def project(tmp_path):
    project = SampleProject(tmp_path)
    yield project
    with Store() as store:
        found = find_project(project.root)
        for run in live_runs(store, found):
            stop(store, found, run.id)
