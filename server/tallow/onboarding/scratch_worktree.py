"""A worktree in which `tallow doctor` can run a project's commands, and that does not last."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tallow.checkouts.trees import Worktree
from tallow.system import locks
from tallow.system.errors import RefusedError
from tallow.system.git import Git
from tallow.system.places import data_dir

# The guard of a doctor that was killed takes up to a second to end its command.
_LOCK_SECONDS = 3


@contextmanager
def scratch_worktree(root: Path) -> Iterator[tuple[Worktree, int]]:
    """Yield a worktree of HEAD, and the lock that its programs should hold.

    A project always gets the same folder, so what a killed doctor leaves goes at the next one.
    """
    folder = data_dir() / "doctor" / hashlib.sha256(os.fsencode(root)).hexdigest()[:16]
    folder.parent.mkdir(parents=True, exist_ok=True)
    worktree = Worktree.of(root, folder / root.name)
    try:
        with locks.hold(folder.with_suffix(".lock"), timeout_seconds=_LOCK_SECONDS) as lock:
            _remove(worktree)
            try:
                Git(root).run("worktree", "add", "--force", "--detach", str(worktree.root), "HEAD")
                yield worktree, lock
            finally:
                _remove(worktree)
    except locks.LockBusyError as error:
        raise RefusedError("Another `tallow doctor` is trying this project's commands.") from error


def _remove(worktree: Worktree) -> None:
    shutil.rmtree(worktree.root.parent, ignore_errors=True)
    # git refuses a half-made worktree while its folder is there, but forgets one that is gone.
    Git(worktree.checkout.root).succeeds(
        "worktree", "remove", "--force", "--force", str(worktree.root)
    )
