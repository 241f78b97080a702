import gc
import os
import shutil
import tempfile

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
# These run in sandboxes that have a /dev of their own, or measure the machine as it is.
ON_THE_MACHINE_AS_IT_IS = ("e2e", "benchmarks", "installs")
RAM_DISK, RAM_DISK_BYTES = "/dev/shm", 4 << 30


def pytest_configure(config):
    if any(name in path for path in config.args for name in ON_THE_MACHINE_AS_IT_IS):
        return
    # Each checkout asks the Python on PATH about itself, and pyenv's shim is slow to answer.
    folders = sorted(os.get_exec_path(), key=lambda path: "pyenv" in path and "shims" in path)
    os.environ["PATH"] = os.pathsep.join(folders)
    if "TMPDIR" not in os.environ and _has_a_ram_disk():
        os.environ["TMPDIR"] = tempfile.tempdir = RAM_DISK


def _has_a_ram_disk():
    if not os.access(RAM_DISK, os.W_OK) or os.statvfs(RAM_DISK).f_flag & os.ST_NOEXEC:
        return False
    return shutil.disk_usage(RAM_DISK).free > RAM_DISK_BYTES


def pytest_collection_modifyitems(items):
    def rank(item):
        ranks = (number for number, path in enumerate(SLOW_TESTS) if path in item.nodeid)
        return next(ranks, len(SLOW_TESTS))

    items.sort(key=rank)
    # Each search for garbage would otherwise go through all that collecting has loaded.
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def memory_given_back(request, tmp_path_factory):
    """Keep the tests' folders on the RAM disk only if there is a failure to look into."""
    yield
    folder = tmp_path_factory.getbasetemp()
    if folder.is_relative_to(RAM_DISK) and not request.session.testsfailed:
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(autouse=True)
def scratch_user(tmp_path_factory, monkeypatch):
    """Give each test a home and a data directory of its own, and none of the developer's keys."""
    home = tmp_path_factory.mktemp("home")
    kept = {
        "PATH",
        "TMPDIR",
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
