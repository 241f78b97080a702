"""The stored record of each run: its kind, state, options and settings."""

import json
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path

from tallow.store.database import Row, Store

STOP_REASON = "Its work is kept."


class RunKind(StrEnum):
    STORIES = "stories"
    SWEEP = "sweep"
    NIGHT = "night"
    TRIAL = "trial"

    @property
    def lane(self) -> "RunKind":
        """The kind that stands for all those of which a project may have one live run."""
        return RunKind.STORIES if self is RunKind.SWEEP else self


LANES = tuple(dict.fromkeys(kind.lane for kind in RunKind))


class State(StrEnum):
    RUNNING = "running"
    PAUSED = "paused"
    INTERRUPTED = "interrupted"
    """This is never stored. It is a run that is stored as running, and whose lock is free."""
    STOPPED = "stopped"
    FINISHED = "finished"
    FAILED = "failed"


@dataclass(frozen=True)
class Selection:
    """Which of a backlog's stories a run takes."""

    story: str | None = None
    epic: str | None = None
    max_stories: int | None = None
    left_out: Sequence[str] = ()
    """The keys of stories that a scheduled job has given up on."""


@dataclass(frozen=True)
class RunOptions:
    """What a run was asked to do. A night has only `dry_run`, and a trial `comparison`."""

    backlog: str = ""
    """What the run works through, which in a sweep is deferred work."""
    stories: str | None = None
    """In a sweep, the project's own backlog, if it has one."""
    selection: Selection = Selection()
    dry_run: bool = False
    until: float | None = None
    """When it has to stop, on the wall clock. Each resume replaces it."""
    branch: str = ""
    """The branch that the work lands on. Empty if it lands on the user's own."""
    base: str = ""
    """The user's branch that `branch` follows, and that its pull request is for."""
    comparison: int = 0


@dataclass(frozen=True)
class Run:
    id: str
    project_id: str
    kind: RunKind
    root: Path
    state: State
    started_at: float
    display_weight: float
    """The cache read weight when the run began, so that its totals never shift."""
    settings_json: str
    """The settings in force: those read at the last start or resume, and caps raised since."""
    options: RunOptions
    reason: str | None = None
    pid: int | None = None
    ended_at: float | None = None

    @property
    def is_night(self) -> bool:
        return self.kind is RunKind.NIGHT

    @property
    def is_trial(self) -> bool:
        return self.kind is RunKind.TRIAL

    @property
    def has_stories(self) -> bool:
        return self.kind.lane is RunKind.STORIES


def folder(store: Store, run_id: str) -> Path:
    return store.directory / "runs" / run_id


def add(store: Store, run: Run) -> None:
    options = asdict(run.options)
    names: tuple[str, ...] = ("dry_run",) if run.is_night else ("backlog", "stories", "selection")
    names = ("comparison",) if run.is_trial else names
    columns = ("id", "project_id", "kind", "state", "started_at", "display_weight")
    values = {name: getattr(run, name) for name in columns}
    names += ("branch", "base") if run.options.branch else ()
    names += ("until",) if run.options.until else ()
    values["options"] = json.dumps({name: options[name] for name in names})
    store.insert("runs", {**values, "root": str(run.root), "settings": run.settings_json})


def get(store: Store, run_id: str) -> Run:
    return _run(store.rows("SELECT * FROM runs WHERE id = ?", run_id)[0])


def of_project(store: Store, project_id: str | None) -> list[Run]:
    """Return the project's runs, the newest first."""
    sql = "SELECT * FROM runs WHERE project_id = ? ORDER BY rowid DESC"
    return [_run(row) for row in store.rows(sql, project_id)]


def begun_after(store: Store, run: Run) -> list[Run]:
    sql = """SELECT * FROM runs WHERE project_id = ?
             AND rowid > (SELECT rowid FROM runs WHERE id = ?) ORDER BY rowid"""
    return [_run(row) for row in store.rows(sql, run.project_id, run.id)]


def exists(store: Store, run_id: str) -> bool:
    return bool(store.row("SELECT 1 FROM runs WHERE id = ?", run_id))


def roots(store: Store, project_id: str) -> list[Path]:
    """Return each work tree that the project's runs were last started or resumed in."""
    sql = "SELECT DISTINCT root FROM runs WHERE project_id = ?"
    return [Path(row["root"]) for row in store.rows(sql, project_id)]


def reopen(store: Store, run_id: str, root: Path, settings_json: str) -> None:
    sql = """UPDATE runs SET state = ?, root = ?, settings = ?,
             reason = NULL, ended_at = NULL, pid = NULL WHERE id = ?"""
    store.change(sql, State.RUNNING, str(root), settings_json, run_id)
    _stop_file(store, run_id).unlink(missing_ok=True)
    _signal_file(store, run_id).unlink(missing_ok=True)


def end(store: Store, run_id: str, state: State, reason: str | None) -> None:
    store.update("runs", {"id": run_id}, state=state, reason=reason, ended_at=time.time())


def set_pid(store: Store, run_id: str, pid: int) -> None:
    store.update("runs", {"id": run_id}, pid=pid)


def set_settings(store: Store, run_id: str, settings_json: str) -> None:
    store.update("runs", {"id": run_id}, settings=settings_json)


def set_until(store: Store, run_id: str, until: float | None) -> None:
    sql = "UPDATE runs SET options = json_patch(options, ?) WHERE id = ?"
    store.change(sql, json.dumps({"until": until}), run_id)


def set_max_stories(store: Store, run_id: str, most: int | None) -> None:
    sql = "UPDATE runs SET options = json_patch(options, ?) WHERE id = ?"
    store.change(sql, json.dumps({"selection": {"max_stories": most}}), run_id)


def request_stop(store: Store, run_id: str, *, by_signal: bool = False) -> None:
    """Leave the request as an empty file, which needs neither the database nor its lock."""
    folder(store, run_id).mkdir(mode=0o700, parents=True, exist_ok=True)
    _stop_file(store, run_id).touch()
    if by_signal:
        _signal_file(store, run_id).touch()


def stop_requested(store: Store, run_id: str) -> bool:
    return _stop_file(store, run_id).exists()


def was_stopped_by_a_person(store: Store, run_id: str) -> bool:
    """Return whether a client asked for the stop. A shutdown signals the worker itself."""
    return stop_requested(store, run_id) and not _signal_file(store, run_id).exists()


def _signal_file(store: Store, run_id: str) -> Path:
    return folder(store, run_id) / "signalled"


def _stop_file(store: Store, run_id: str) -> Path:
    return folder(store, run_id) / "stop"


def _run(row: Row) -> Run:
    options = json.loads(row["options"])
    options["selection"] = Selection(**options.get("selection", {}))
    return Run(
        id=row["id"],
        project_id=row["project_id"],
        kind=RunKind(row["kind"]),
        root=Path(row["root"]),
        state=State(row["state"]),
        started_at=row["started_at"],
        display_weight=row["display_weight"],
        settings_json=row["settings"],
        options=RunOptions(**options),
        reason=row["reason"],
        pid=row["pid"],
        ended_at=row["ended_at"],
    )
