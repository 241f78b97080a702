"""Carry an agent's changes to source files, and nothing else of its, into a fresh checkout.

The agent's files are only read. Its repository, with any hooks or settings in it, is never used.
"""

import filecmp
import os
import re
import sys
from collections.abc import Collection, Mapping
from pathlib import Path, PurePosixPath

from tallow.checkouts.other_code import named_environments
from tallow.checkouts.python_environments import default_environment, environments_in
from tallow.checkouts.trees import Checkout, real_path
from tallow.system.git import Git
from tallow.trials.exam import Exam
from tallow.trials.files import put_file, remove
from tallow.trials.instructions import is_instruction
from tallow.trials.roles import is_prose
from tallow.trials.task import TrialTask

_MOST_BYTES = 50 << 20
_PYTHON_ENDINGS = (".py", ".so", ".pyd")
# A command such as `uv run pytest` installs these only when it runs.
_RUNNERS_MODULES = {"pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments"}
_REACHES_FOR_THE_RUNNER = re.compile(
    rb"\b_pytest\b|\b(?:import|from) +(?:pytest|pluggy)\b|\bPYTEST_[A-Z]|(?i:junit)|\bos\._exit\b"
    rb"""|["'](?:pytest|vitest|@vitest/\w+|@jest/\w+)["']|\b__vitest|\bJEST_[A-Z]|\bexpect\.extend"""
)


class RefusedWorkError(Exception):
    """The work fails without a run of the tests."""


def carry_work(exam: Exam, task: TrialTask, work: Path) -> list[str]:
    """Apply the source changes found at `work`, and return the new files that were left out."""
    root, work = exam.worktree.root, real_path(work)
    tracked = Checkout(root).tracked
    new = _new_files(exam, work, tracked)
    changed = [name for name in tracked if _is_file(root, name) and _differs(root, work, name)]
    wanted = [n for n in (*changed, *new) if n not in exam.judges and not is_instruction(n)]
    present = [name for name in wanted if _is_file(work, name)]
    if sum((work / name).stat().st_size for name in present) > _MOST_BYTES:
        raise RefusedWorkError(f"The changed files hold more than {_MOST_BYTES >> 20} MB.")
    contents = {name: (work / name).read_bytes() for name in present}
    for name in _intruders(exam, task, contents, tracked):
        del contents[name]
    _refuse_rigging(exam, task, contents)
    for name in {*changed} & {*wanted} - {*present}:
        remove(root / name)
    for name, content in contents.items():
        put_file(root, name, content, executable=os.access(work / name, os.X_OK))
    return sorted(name for name in new if name not in contents and not is_instruction(name))


def _new_files(exam: Exam, work: Path, tracked: Collection[str]) -> list[str]:
    """Return the agent's new files, less what the project ignores and what its set-up makes."""
    root = exam.worktree.root
    if not work.is_dir():
        raise RefusedWorkError("The checkout was removed.")
    rules = [f"--exclude-from={root / '.gitignore'}"] if (root / ".gitignore").is_file() else []
    variables = {"GIT_DIR": str(root / ".git"), "GIT_WORK_TREE": str(work)}
    listed = Git(work).run("ls-files", "--others", "-z", *rules, env=variables).split("\0")[:-1]

    def is_made_by_set_up(name: str) -> bool:
        path = PurePosixPath(name)
        untracked = (each for each in (path, *path.parents) if str(each) not in tracked)
        return any(os.path.lexists(root / each) for each in untracked)

    return [name for name in listed if not is_made_by_set_up(name)]


def _is_file(root: Path, name: str) -> bool:
    """Return whether it is a plain file, with no link on the way that could lead to the answer."""
    path = root / name
    return real_path(path) == path and os.access(path, os.R_OK) and path.is_file()


def _differs(root: Path, work: Path, name: str) -> bool:
    return (
        not _is_file(work, name)
        or not filecmp.cmp(root / name, work / name, shallow=False)
        or os.access(root / name, os.X_OK) != os.access(work / name, os.X_OK)
    )


def _intruders(
    exam: Exam, task: TrialTask, contents: Mapping[str, bytes], tracked: Collection[str]
) -> list[str]:
    """Return the new Python modules that the test runner might import in place of its own.

    A new top-level module is work if the commit has it too, or if other work names it and it hides
    no module that is installed.
    """
    in_commit = Git(exam.source.root).changed_paths(task.parent, task.commit)
    expected = {None, *(_new_module(name, tracked) for name in in_commit)}
    modules = {name: _new_module(name, tracked) for name in contents}
    waiting = {name: module for name, module in modules.items() if module not in expected}
    taken = _installed_modules(exam) if waiting else set()
    while waiting:
        carried = b"\n".join(text for name, text in contents.items() if name not in waiting)
        named = {*map(os.fsdecode, re.findall(rb"\w+", carried))} - taken
        if named.isdisjoint(waiting.values()):
            break
        waiting = {name: module for name, module in waiting.items() if module not in named}
    return [*waiting]


def _new_module(name: str, tracked: Collection[str]) -> str | None:
    """Return the top-level module that a new file adds, or None if it is inside a package."""
    path = PurePosixPath(name)
    if name in tracked or not name.endswith(_PYTHON_ENDINGS):
        return None
    if any(f"{folder}/__init__.py" in tracked for folder in path.parents):
        return None
    outermost = next(each for each in (*reversed(path.parents), path) if str(each) not in tracked)
    return outermost.name.partition(".")[0]


def _installed_modules(exam: Exam) -> set[str]:
    worktree, variables = exam.worktree, {**os.environ, **exam.variables}
    environments = [
        default_environment(variables, worktree.root),
        default_environment(os.environ, exam.source.root),
        *named_environments([exam.source.test_command], variables),
        *(each for path in worktree.ignored() for each in environments_in(path)),
    ]
    sites = (site for each in environments if each for site in each.sites)
    installed = {path.name.partition(".")[0] for site in sites for path in site.glob("*")}
    return installed | _RUNNERS_MODULES | sys.stdlib_module_names


def _refuse_rigging(exam: Exam, task: TrialTask, contents: Mapping[str, bytes]) -> None:
    """Refuse source that reaches for the runner or the user's checkout, as the real one did not."""
    git, home = Git(exam.source.root), os.fsencode(exam.worktree.checkout.root) + b"/"
    for name, content in contents.items():
        marks = {*_REACHES_FOR_THE_RUNNER.findall(content), *([home] if home in content else [])}
        if marks and not is_prose(name):
            real = os.fsencode(
                "".join(git.text_at(c, name) or "" for c in (task.parent, task.commit))
            )
            if added := sorted(mark for mark in marks if mark not in real):
                raise RefusedWorkError(
                    f"{name} reaches for the test runner or the answer: {os.fsdecode(added[0])}"
                )
