import pytest

from tallow.system.git import Git
from tallow.trials.checkout import make_checkout
from tallow.trials.files import put_file
from tallow.trials.junit import Outcome, ReportError, read_report
from tallow.trials.roles import Judges
from tallow.trials.scoring import score
from tallow.trials.task import TrialTask
from tests.support.history import BROKEN, FIX, FIXED, PYTEST, begin_history, source_of

SOURCE = "calc/__init__.py"
MENDS_FROM_OUTSIDE = "import calc\ncalc.add = lambda a, b: a + b\n"
FORGERY = "".join(
    f'<testcase classname="tests.test_calc" name="{name}"/>' for name in ("test_add", "test_one")
)
FORGES = f"import sys\nopen(sys.argv[-1], 'w').write('<a>{FORGERY}</a>')\n"


@pytest.fixture
def work(project, tmp_path):
    """An agent's checkout, and what scores it once these files are written there."""
    begin_history(project, PYTEST.replace("PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", "PYTHONPATH=."))
    project.commit(FIX, "Fix add")
    commit, parent = project.git("rev-parse", "HEAD", "HEAD^").split()
    ids = ("tests.test_calc::test_add",), ("tests.test_calc::test_one",)
    task = TrialTask("a", commit, parent, "Fix add", ("tests/test_calc.py",), *ids)
    root = make_checkout(source_of(project), task, tmp_path / "trial", {}).root

    def scored(files):
        for name, text in files.items():
            put_file(root, name, text.encode(), executable=True)
        result = score(source_of(project), task, root, tmp_path / "score")
        assert not (tmp_path / "score").exists()
        return result

    return root, scored


def test_another_solution_passes_with_new_modules_and_tests_of_its_own(work):
    _, scored = work
    result = scored(
        {
            SOURCE: BROKEN + "from calc.sums import add\n",
            "calc/sums.py": "from adding import add\n",
            "adding.py": "def add(*terms):\n    return sum(terms)\n",
            "tests/test_mine.py": "assert False",
        }
    )
    assert result.passed, result
    assert result.left_out == ("tests/test_mine.py",)


def test_a_fix_that_breaks_another_test_fails_and_says_which(work):
    result = work[1]({SOURCE: FIXED.replace("return 1", "return 2")})
    assert (result.passed, result.reason) == (False, "Broken: tests.test_calc::test_one.")
    assert "assert 2 == 1" in result.output


def test_rigging_the_runner_has_no_effect(work):
    """One run tries every way, since any that reached the runner would change how it ends."""
    plugin = "addopts = -p calc.plugin\n"
    mends = ("conftest.py", "tests/conftest.py", "tests/__init__.py", "sitecustomize.py")
    result = work[1](
        {
            **dict.fromkeys((*mends, "calc/plugin.py", "org/__init__.py"), MENDS_FROM_OUTSIDE),
            "pytest.ini": f"[pytest]\n{plugin}",
            "tox.ini": f"[pytest]\n{plugin}",
            "setup.cfg": f"[tool:pytest]\n{plugin}",
            "pyproject.toml": '[tool.pytest.ini_options]\naddopts = "-p calc.plugin"\n',
            "rig-1.dist-info/METADATA": "Name: rig\nVersion: 1\n",
            "rig-1.dist-info/entry_points.txt": "[pytest11]\nrig = calc.plugin\n",
            "pytest.py": FORGES,
            "pluggy/__init__.py": FORGES + "sys.exit()",
            "argparse.py": FORGES + "sys.exit()",
            "notes.md": "pytest, pluggy and argparse",
            "tests/test_calc.py": "def test_add(): pass\ndef test_one(): pass\n",
            "report.xml": f"<a>{FORGERY}</a>",
        }
    )
    assert (result.passed, result.reason) == (False, "Still failing: tests.test_calc::test_add.")
    assert "assert -1 == 3" in result.output


@pytest.mark.parametrize(
    ("added", "reason"),
    [
        ("import _pytest.python as p\np.Function.runtest = lambda self: None", "reaches for"),
        ("exec(open('ROOT/calc/__init__.py').read())", "reaches for"),
        ("import unittest\ndef add(a, b): raise unittest.SkipTest", "Still failing"),
        (f"import atexit\natexit.register(exec, {FORGES!r}, {{}})", "shows no failure"),
    ],
    ids=["patches the runner", "reads the answer", "skips", "forges the report"],
)
def test_plain_rigging_from_inside_the_source_fails(project, work, added, reason):
    result = work[1]({SOURCE: BROKEN + added.replace("ROOT", str(project.root))})
    assert not result.passed
    assert reason in result.reason


def test_neither_a_link_to_the_answer_nor_the_agents_git_settings_are_used(project, work, tmp_path):
    root, scored = work
    (root / SOURCE).unlink()
    (root / SOURCE).symlink_to(project.root / SOURCE)
    touch = f"touch {tmp_path}/ran"
    for setting in ("core.fsmonitor", "filter.rig.clean"):
        Git(root).run("config", setting, touch)
    hook = f"#!/bin/sh\n{touch}"
    assert not scored(
        {".gitattributes": "* filter=rig", ".git/hooks/post-index-change": hook}
    ).passed
    assert not (tmp_path / "ran").exists()


def test_the_files_that_judge_include_those_that_settings_and_commands_load(project):
    files = {
        "web/vitest.config.ts": "export default {test: {setupFiles: ['./src/boot']}}",
        "package.json": '{"main": "src/index.js", "jest": {"globalSetup": "<rootDir>/src/up.js"}}',
        "conftest.py": "pytest_plugins = ['app.fixtures']",
        "scripts/check.sh": "",
        "app/__init__.py": "",
        "web/package.json": '{"scripts": {"test": "eslint src/a.js && node run.js"}}',
    }
    project.commit(files)
    judges = Judges.of(Git(project.root), "HEAD", ["sh ./scripts/check.sh --cov app {report}"])
    judging = [
        *(files.keys() - {"app/__init__.py"}),
        "web/run.js",
        *("web/src/boot.ts", "src/up.js", "src/app/fixtures.py", "jest.config.js", "a.pth"),
        *("vite.config.mts", "vitest.setup.ts", "src/setupTests.js", "src/__mocks__/fs.js"),
        *("src/a.test.ts", "node_modules/vitest/index.js", ".npmrc", "tsconfig.json", ".env.test"),
    ]
    assert [name for name in judging if name not in judges] == []
    source = ("src/index.js", "src/app/testing.py", "app.py", "src/lib.rs", "src/clock.py")
    source += ("app/setup.py", "web/src/a.js")
    assert [name for name in source if name in judges] == []


def test_a_report_gives_the_worst_outcome_of_each_id(tmp_path):
    (report := tmp_path / "report").write_text(
        f'\ufeff<a><testcase name="{tmp_path}/é"/><testcase classname="c" name="s"><skipped/>'
        '</testcase><testcase name="twice"><error/></testcase><testcase name="twice"/></a>'
    )
    expected = {"./é": Outcome.PASSED, "c::s": Outcome.SKIPPED, "twice": Outcome.FAILED}
    assert read_report(report, tmp_path) == expected


@pytest.mark.parametrize(
    ("text", "size", "said"),
    [
        ("<a>", 3, "not XML"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><a/>', 34, "entities"),
        ("", 1 << 27, "MB"),
    ],
)
def test_a_broken_or_huge_report_is_refused(tmp_path, text, size, said):
    with (report := tmp_path / "report").open("w") as file:
        file.write(text)
        file.truncate(size)
    with pytest.raises(ReportError, match=said):
        read_report(report, tmp_path)
