"""Run the user's verify commands."""

import time
from dataclasses import dataclass
from pathlib import Path

from tallow.meter.halt import halt_if_due, pause
from tallow.stories.job import Job
from tallow.system import posix
from tallow.system.deadline import Deadline
from tallow.system.guarded import Guarded
from tallow.system.redact import scrub_log
from tallow.system.text import file_tail, safe_name

_OUTPUT_BYTES = 8_000
_SHELL_COULD_NOT_RUN_IT = (126, 127)


@dataclass(frozen=True)
class Failure:
    summary: str
    output: str = ""


def run_checks(job: Job) -> Failure | None:
    """The first command that fails."""
    logs = job.run_folder / "verify"
    logs.mkdir(exist_ok=True)
    for command in job.settings.stories.verify:
        log = logs / f"{safe_name(job.story.key)}-{time.time_ns()}.log"
        try:
            exit_code = _run(job, command, log)
        finally:
            scrub_log(log)
        if exit_code == 0:
            continue
        output = file_tail(log, _OUTPUT_BYTES)
        if exit_code in _SHELL_COULD_NOT_RUN_IT:
            raise pause(f"The verify command `{command}` could not be run: {output[-300:].strip()}")
        ending = "timed out" if exit_code is None else f"failed with exit {exit_code}"
        return Failure(f"`{command}` {ending}.", output)
    return None


def _run(job: Job, command: str, log: Path) -> int | None:
    timeout_seconds = job.settings.stories.verify_timeout_min * 60
    deadline = Deadline(timeout_seconds)
    argv = [posix.SHELL, "-c", command]
    with Guarded(argv, cwd=job.workspace.root, stdout=log, held_locks=job.held_locks) as process:
        while (exit_code := process.wait(0.05)) is None:
            halt_if_due(job.store, job.run_id)
            if timeout_seconds and deadline.passed():
                break
    return exit_code
