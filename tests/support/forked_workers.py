"""Workers forked from a process that has already imported Tallow, which saves most of their cost.

They can also be told to die. An effect is a commit to the store, a replaced file, a git command
that changes something, or a project's program; `die_after=n` kills the worker right after its nth.
`die_inside=n` kills it in mid-program, the nth time that a script comes to `DEATH_POINT`.
"""

import functools
import itertools
import multiprocessing
import os
import signal
import threading
from contextlib import chdir, contextmanager
from multiprocessing import forkserver
from multiprocessing.connection import Connection
from pathlib import Path
from unittest.mock import patch

from tallow.checkouts.commands import Runner
from tallow.runs.worker import work
from tallow.store.database import Store
from tallow.system.git import Git

CHANGING = {
    "commit",
    "reset",
    "restore",
    "update-ref",
    "worktree",
    "merge",
    "merge-recursive",
    "branch",
}
DEATH_POINT = """[ -z "$DIE_INSIDE" ] || {
    echo >> "$HOME/points-$WORKER"
    [ $(wc -l < "$HOME/points-$WORKER") != "$DIE_INSIDE" ] || { kill -9 "$WORKER"; sleep 60; }
}"""


@functools.cache
def _forks():
    forks = multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload(["tests.support.warm_up"])
    # The server finds that module only from the folder that it starts in.
    with chdir(Path(__file__).parents[2]):
        forkserver.ensure_running()
    return forks


def in_a_fork(function, *args, die_after=None, die_in_seconds=None, die_inside=""):
    environment = os.environ | {"DIE_INSIDE": str(die_inside)}
    process = _forks().Process(
        target=_mortal, args=(environment, die_after, die_in_seconds, function, *args)
    )
    process.start()
    return process


@contextmanager
def forked_workers(**death):
    """Within this, a command called in this process gets a forked worker."""

    def start(module, args, *, log, locks):
        own_lock, project_lock = (Connection(os.dup(lock)) for lock in locks)
        with own_lock, project_lock:
            return in_a_fork(_work, log, *args[:2], project_lock, own_lock, **death).pid

    with patch("tallow.runs.launch.start_detached", start):
        yield


def _work(log, data_dir, run_id, project_lock, own_lock):
    output = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    for stream in (1, 2):
        os.dup2(output, stream)
    with project_lock, own_lock:
        locks = os.dup(project_lock.fileno()), os.dup(own_lock.fileno())
    work(Path(data_dir), run_id, *locks)


def _mortal(environment, die_after, die_in_seconds, function, *args):
    os.setsid()
    os.environ.clear()
    os.environ.update(environment, WORKER=str(os.getpid()))
    if die_after is not None:
        _count_effects(die_after)
    if die_in_seconds is not None:
        timer = threading.Timer(die_in_seconds, _die)
        timer.daemon = True
        timer.start()
    function(*args)


def _die():
    os.kill(os.getpid(), signal.SIGKILL)


def _count_effects(die_after):
    counter = itertools.count(1)

    def watch(owner, name, is_effect):
        original = getattr(owner, name)

        def watched(self, *args, **options):
            result = original(self, *args, **options)
            if is_effect(*args) and next(counter) == die_after:
                _die()
            return result

        setattr(owner, name, watched)

    watch(Store, "rows", lambda sql, *_: sql == "COMMIT")
    watch(Git, "run", lambda *args: args[0] in CHANGING and "--show-current" not in args)
    watch(Runner, "run", lambda *_: True)
    watch(Path, "replace", lambda _: True)
