"""Make a task of a commit whose tests fail before it and pass after it."""

from collections.abc import Sequence
from pathlib import Path

from tallow.system.git import Git
from tallow.trials.checkout import SetUpError, Source
from tallow.trials.exam import Exam, Results, copy_from_commit, exam_for
from tallow.trials.history import Candidate
from tallow.trials.junit import Outcome
from tallow.trials.request import request_for
from tallow.trials.roles import Judges, is_of_the_tests, is_prose, is_test_file
from tallow.trials.task import NoTaskError, TrialTask

_RUNS = 3
_MOST_SOURCE_LINES = 500
_MOST_SOURCE_FILES = 20
_MOST_TEST_FILES = 50
_NO_OUTPUT = "It printed nothing."


def validate(source: Source, change: Candidate, folder: Path) -> TrialTask:
    """Return the commit's task, or raise `NoTaskError`. `folder` is used meanwhile, and removed."""
    git = Git(source.root)
    lines = _lines_changed(git, change)
    sources, tests = _sources_and_tests(source, change, lines)
    request = request_for(git, change, sources, [*filter(is_of_the_tests, lines)])
    try:
        with exam_for(source, change.parent, change.commit, folder) as exam:
            before = _runs_before(exam, tests)
            work = [name for name in lines if name not in exam.judges]
            copy_from_commit(git, change.commit, work, exam.worktree.root)
            after = _runs_after(exam, tests)
    except SetUpError as error:
        raise NoTaskError(str(error), error.output or _NO_OUTPUT) from error
    passes_before = [run.with_outcome(Outcome.PASSED) for run in before]
    passes_after = [run.with_outcome(Outcome.PASSED) for run in after]
    never_failed = {t for run in before for t, o in run.outcomes.items() if o is not Outcome.FAILED}
    steady = set.intersection(*passes_after)
    if not (fail_to_pass := steady - never_failed):
        if set.union(*passes_after) - set.intersection(*passes_before) - _skipped(before):
            raise NoTaskError("Its tests are flaky: they did not end the same way each time.")
        raise NoTaskError("No test that fails before it passes after it.", after[0].ran.output)
    return TrialTask(
        id=change.commit[:12],
        commit=change.commit,
        parent=change.parent,
        request=request,
        tests=tuple(tests),
        fail_to_pass=tuple(sorted(fail_to_pass)),
        pass_to_pass=tuple(sorted(steady.intersection(*passes_before))),
        story=change.story,
        exits_cleanly=all(run.ran.passed for run in after),
    )


def _lines_changed(git: Git, change: Candidate) -> dict[str, int]:
    listed = git.run("diff-tree", "-r", "--numstat", "-z", change.parent, change.commit)
    rows = (entry.split("\t", 2) for entry in listed.split("\0")[:-1])
    return {name: sum(int(n) for n in counts if n.isdigit()) for *counts, name in rows}


def _sources_and_tests(
    source: Source, change: Candidate, lines: dict[str, int]
) -> tuple[list[str], list[str]]:
    git, tests = Git(source.root), [*filter(is_test_file, lines)]
    if len(tests) > _MOST_TEST_FILES:
        raise NoTaskError(f"It is too large: {len(tests):,} test files.")
    tests = [name for name in tests if git.succeeds("cat-file", "-e", f"{change.commit}:{name}")]
    if not tests:
        raise NoTaskError("It adds or changes no test file.")
    judges = Judges.of(git, change.commit, [source.test_command, *source.setup])
    sources = [name for name in lines if name not in judges and not is_prose(name)]
    if not sources:
        raise NoTaskError("It changes no source file.")
    size = sum(lines[name] for name in sources)
    if size > _MOST_SOURCE_LINES or len(sources) > _MOST_SOURCE_FILES:
        raise NoTaskError(f"It is too large: source files {len(sources):,}, lines {size:,}.")
    return sources, tests


def _runs_before(exam: Exam, tests: Sequence[str]) -> list[Results]:
    """Run the tests on the parent. One that cannot even be loaded there has failed."""
    runs = []
    for _ in range(_RUNS):
        runs.append(run := exam.run(tests))
        if run.ran.exit_code is None or run.ran.could_not_start:
            raise _no_results(run)
        if run.ran.passed and run.outcomes and not run.with_outcome(Outcome.FAILED):
            if len(runs) > 1:
                raise NoTaskError("Its tests are flaky: they did not end the same way each time.")
            raise NoTaskError("Its tests already pass before it.")
    return runs


def _runs_after(exam: Exam, tests: Sequence[str]) -> list[Results]:
    runs = []
    for _ in range(_RUNS):
        runs.append(run := exam.run(tests))
        if run.fault:
            raise _no_results(run)
    return runs


def _skipped(runs: Sequence[Results]) -> set[str]:
    return {test for run in runs for test in run.with_outcome(Outcome.SKIPPED)}


def _no_results(run: Results) -> NoTaskError:
    return NoTaskError(f"The test command (trials.test) {run.fault}.", run.ran.output or _NO_OUTPUT)
