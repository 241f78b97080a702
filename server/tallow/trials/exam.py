"""A fresh checkout of a task's parent with its commit's tests, in which work is put to the test.

Tasks are validated and trials are scored in the same way, so what holds for one holds for both.
"""

import os
import re
import shlex
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tallow.checkouts.commands import Ran
from tallow.checkouts.trees import Worktree
from tallow.system.git import Git
from tallow.trials.checkout import Source, commit_index, fetch_parent, runner_in, set_up
from tallow.trials.files import put_file, remove
from tallow.trials.junit import Outcome, ReportError, read_report
from tallow.trials.roles import Judges

_PLACEHOLDER = re.compile(r"""(["']?)\{(tests|report)\}\1""")
_LINK, _SUBMODULE, _EXECUTABLE = "120000", "160000", "100755"


@dataclass(frozen=True)
class Results:
    ran: Ran
    outcomes: Mapping[str, Outcome]
    fault: str = ""
    """Why there are no outcomes, as in "timed out"."""

    def with_outcome(self, wanted: Outcome) -> set[str]:
        return {test for test, outcome in self.outcomes.items() if outcome is wanted}


@dataclass(frozen=True)
class Exam:
    source: Source
    worktree: Worktree
    judges: Judges
    variables: Mapping[str, str]

    def run(self, tests: Sequence[str]) -> Results:
        report = self.worktree.annex / f"{uuid.uuid4().hex}.xml"
        files = [f"./{name}" if name.startswith(("-", "@")) else name for name in tests]
        words = {"tests": shlex.join(files), "report": shlex.quote(str(report))}
        command = _PLACEHOLDER.sub(lambda match: words[match[2]], self.source.test_command)
        ran = runner_in(self.source, self.worktree, self.variables).shell(command)
        if ran.exit_code is None:
            return Results(ran, {}, "timed out (trials.test_timeout_min)")
        try:
            return Results(ran, read_report(report, self.worktree.root))
        except ReportError as error:
            return Results(ran, {}, "could not be run" if ran.could_not_start else str(error))


@contextmanager
def exam_for(source: Source, parent: str, commit: str, folder: Path) -> Iterator[Exam]:
    """Yield a set-up checkout, and remove `folder`, which holds it, afterwards."""
    try:
        git = Git(source.root)
        judges = Judges.of(git, commit, [source.test_command, *source.setup])
        worktree = fetch_parent(source, parent, folder)
        changed = [name for name in git.changed_paths(parent, commit) if name in judges]
        copy_from_commit(git, commit, changed, worktree.root)
        worktree.git.run("add", "--all", "--force")
        commit_index(worktree.git)
        yield Exam(source, worktree, judges, set_up(source, worktree))
    finally:
        remove(folder)


def copy_from_commit(git: Git, commit: str, names: Sequence[str], root: Path) -> None:
    """Make these files under `root` as the commit has them, or does not."""
    entries = (line.partition("\t") for line in git.run("ls-tree", "-r", "-z", commit).split("\0"))
    modes = {name: entry.partition(" ")[0] for entry, _, name in entries}
    for name in sorted(names, key=modes.__contains__):
        path, mode = root / name, modes.get(name)
        if mode is None:
            remove(path)
        elif mode != _SUBMODULE:
            text = git.run("cat-file", "blob", f"{commit}:{name}", keep_end=True)
            put_file(root, name, os.fsencode(text), executable=mode == _EXECUTABLE)
            if mode == _LINK:
                path.unlink()
                path.symlink_to(text)
