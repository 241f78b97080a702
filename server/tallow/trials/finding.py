"""Find a project's tasks, and remember what came of each commit."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tallow.checkouts.preparation import LOCK_FILE
from tallow.config.models import Settings
from tallow.store.database import Store
from tallow.system.files import write_atomically
from tallow.system.git import Git
from tallow.system.locks import hold
from tallow.trials.checkout import Source
from tallow.trials.files import remove
from tallow.trials.history import Candidate, candidates
from tallow.trials.task import Dropped, NoTaskError, TrialTask
from tallow.trials.validation import validate

Progress = Callable[[int, int, int], None]
"""Is told, before a commit is tried, how many came before it, of how many, and the tasks found."""

_RULES_VERSION = 1
_QUOTED_CHARS = 1_500
_MOST_FAULTS_WITHOUT_A_TASK = 10


@dataclass(frozen=True)
class Found:
    tasks: tuple[TrialTask, ...]
    dropped: tuple[Dropped, ...]


def find_tasks(
    store: Store,
    project_id: str | None,
    root: Path,
    settings: Settings,
    *,
    enough: int | None = None,
    afresh: bool = False,
    held_locks: tuple[int, ...] = (),
    raise_if_stopped: Callable[[], None] = lambda: None,
    progress: Progress = lambda *_: None,
) -> Found:
    """Return the newest tasks, up to `enough` or trials.max_tasks, and the commits passed over.

    Each commit's result is stored at once, so a search that is stopped carries on where it was.
    """
    folder = store.directory / "trial-tasks" / _digest(str(root.resolve()))
    folder.mkdir(parents=True, exist_ok=True)
    tasks: list[TrialTask] = []
    dropped: list[Dropped] = []
    with hold(folder / "lock", while_waiting=raise_if_stopped) as lock:
        source = Source(root, settings, (*held_locks, lock), raise_if_stopped)
        cache = _open_cache(source, folder, afresh=afresh)
        changes = candidates(store, project_id, Git(root), settings.trials.max_commits)
        # Until some task has shown that the commands work here, their failures are tried again.
        commands_work = any(cache.glob("task-*"))
        for number, change in enumerate(changes):
            if len(tasks) >= (enough or settings.trials.max_tasks):
                break
            if not tasks and sum(bool(d.output) for d in dropped) >= _MOST_FAULTS_WITHOUT_A_TASK:
                break
            raise_if_stopped()
            result = _remembered(cache, change)
            if not result or (isinstance(result, Dropped) and result.output and not commands_work):
                progress(number, len(changes), len(tasks))
                result = _examined(source, change, cache, folder / "checkout")
            if isinstance(result, Dropped):
                dropped.append(result)
            elif twin := _same_work(result, tasks):
                dropped.append(Dropped(change.commit, change.subject, f"It repeats {twin.id}."))
            else:
                tasks.append(result)
    return Found(tuple(tasks), tuple(dropped))


def _same_work(task: TrialTask, others: list[TrialTask]) -> TrialTask | None:
    """Return the task of which this is a cherry-pick. Both would count one result twice."""
    work = task.title, task.fail_to_pass
    return next((other for other in others if (other.title, other.fail_to_pass) == work), None)


def _open_cache(source: Source, folder: Path, *, afresh: bool) -> Path:
    """Return the folder of results for today's commands and lock files, and remove any other."""
    names = Git(source.root).run("ls-files", "-z").split("\0")
    pinning = (
        n for n in names if LOCK_FILE.match(n) or ("requirements" in n and n.endswith(".txt"))
    )
    paths = [path for name in pinning if (path := source.root / name).is_file()]
    locks = [hashlib.sha256(path.read_bytes()).hexdigest() for path in paths]
    commands = source.test_command, source.setup, source.seeds
    cache = folder / _digest(
        _RULES_VERSION, commands, source.settings.trials.test_timeout_min, locks
    )
    for path in folder.iterdir():
        if path.is_dir() and (afresh or path != cache):
            remove(path)
    return cache


def _remembered(cache: Path, change: Candidate) -> TrialTask | Dropped | None:
    if change.unfit:
        return Dropped(change.commit, change.subject, change.unfit)
    with suppress(OSError, ValueError, KeyError, TypeError):
        return TrialTask.from_json(json.loads(_file(cache, "task", change).read_text()))
    with suppress(OSError, ValueError, KeyError, TypeError):
        stored = json.loads(_file(cache, "dropped", change).read_text())
        return Dropped(change.commit, change.subject, stored["reason"], stored["output"])
    return None


def _examined(source: Source, change: Candidate, cache: Path, scratch: Path) -> TrialTask | Dropped:
    try:
        task = validate(source, change, scratch)
    except NoTaskError as error:
        reason, output = str(error), error.output[-_QUOTED_CHARS:].strip()
        stored = json.dumps({"reason": reason, "output": output})
        write_atomically(_file(cache, "dropped", change), stored)
        return Dropped(change.commit, change.subject, reason, output)
    write_atomically(_file(cache, "task", change), json.dumps(task.to_json()))
    return task


def _file(cache: Path, kind: str, change: Candidate) -> Path:
    key = _digest(change.commit, change.parent, change.story, change.story_text)
    return cache / f"{kind}-{key}.json"


def _digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:16]
