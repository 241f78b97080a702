"""A small Python project whose history gives trial tasks."""

import shlex
import sys

from tallow.config.load import load_settings
from tallow.runs.project import find_project
from tallow.store.database import Store
from tallow.trials.checkout import Source
from tallow.trials.finding import find_tasks

PYTEST = (
    f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {shlex.quote(sys.executable)} -m pytest -q "
    "{tests} --junitxml {report}"
)
# It writes JUnit XML as any runner would, and starts far sooner than pytest.
QUICK_RUNNER = """\
import sys
report, *files = sys.argv[1:]
cases = []
for file in files:
    exec(compile(open(file, "rb").read(), file, "exec"), names := {"__file__": file})
    for name, test in names.items():
        if name.startswith("test"):
            try:
                test()
                cases.append(f'<testcase name="{name}"/>')
            except Exception:
                cases.append(f'<testcase name="{name}"><failure/></testcase>')
open(report, "w").write(f"<testsuite>{''.join(cases)}</testsuite>")
sys.exit("failure" in "".join(cases))
"""
QUICK = f"{shlex.quote(sys.executable)} -S runner.py {{report}} {{tests}}"
BROKEN = "def add(a, b):\n    return a - b\n\n\ndef one():\n    return 1\n"
FIXED = BROKEN.replace("a - b", "a + b")
OLD_TESTS = "import calc\n\n\ndef test_one():\n    assert calc.one() == 1\n"
NEW_TESTS = OLD_TESTS + "\n\ndef test_add():\n    assert calc.add(1, 2) == 3\n"
FIX = {"calc/__init__.py": FIXED, "tests/test_calc.py": NEW_TESTS}


def begin_history(project, test=QUICK, files=None):
    start = {"calc/__init__.py": BROKEN, "tests/test_calc.py": OLD_TESTS, "runner.py": QUICK_RUNNER}
    files = start | {".gitignore": "__pycache__\n"} | (files or {})
    for name, text in files.items():
        project.write(name, text)
    project.git("add", "--", *files)
    project.git("commit", "-q", "--amend", "--no-edit")
    project.configure(trials={"test": test})


def source_of(project):
    return Source(project.root, load_settings(project.root))


def found_in(project, **options):
    with Store() as store:
        settings = load_settings(project.root)
        return find_tasks(store, find_project(project.root).id, project.root, settings, **options)
