"""Run a project's own programs in a work tree: its set-up, its checks and its git hooks."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from tallow.system import posix
from tallow.system.deadline import Deadline
from tallow.system.guarded import BoundedLog, Guarded
from tallow.system.text import file_tail

_QUOTED_BYTES = 8_000
_LOOK_SECONDS = 0.05
_SHELL_COULD_NOT_RUN_IT = (126, 127)


@dataclass(frozen=True)
class Ran:
    """How a program ended."""

    exit_code: int | None
    """None if it timed out."""
    output: str
    """The end of what it printed, without known secrets."""
    log: Path

    @property
    def passed(self) -> bool:
        return self.exit_code == 0

    @property
    def could_not_start(self) -> bool:
        return self.exit_code in _SHELL_COULD_NOT_RUN_IT

    @property
    def ending(self) -> str:
        return "timed out" if self.exit_code is None else f"failed with exit {self.exit_code}"


@dataclass(frozen=True)
class Runner:
    """Runs programs in one work tree, under the guard, with a timeout and a bounded log."""

    root: Path
    log_prefix: Path
    """Each program's log is this path with a number added."""
    timeout_seconds: float
    """0 is no limit."""
    environment: Mapping[str, str]
    held_locks: tuple[int, ...] = ()
    raise_if_stopped: Callable[[], None] = lambda: None

    def with_variables(self, variables: Mapping[str, str]) -> Self:
        return replace(self, environment={**self.environment, **variables})

    def shell(self, command: str) -> Ran:
        return self.run([posix.SHELL, "-c", command])

    def run(self, argv: Sequence[str], variables: Mapping[str, str] | None = None) -> Ran:
        path = Path(f"{self.log_prefix}-{time.time_ns()}.log")
        environment = {**self.environment, "PWD": os.fspath(self.root), **(variables or {})}
        deadline = Deadline(self.timeout_seconds)
        with (
            BoundedLog(path) as log,
            Guarded(
                argv, cwd=self.root, env=environment, stdout=log.writer, held_locks=self.held_locks
            ) as process,
        ):
            while (exit_code := process.wait(_LOOK_SECONDS)) is None:
                self.raise_if_stopped()
                if self.timeout_seconds and deadline.passed():
                    break
        return Ran(exit_code, file_tail(path, _QUOTED_BYTES), path)
