"""How the latest nights scored on the tasks that they did not learn from."""

from functools import lru_cache
from pathlib import Path

import msgspec

from tallow.runs.project import Project
from tallow.store import nights, runs
from tallow.store.database import Store

MOST_NIGHTS = 60


def night_scores(store: Store, project: Project) -> list[dict[str, object]]:
    """A night with too few tasks to hold any out is validated on its own, and is left out."""
    scores: list[dict[str, object]] = []
    for past in nights.history(store, project.id)[-MOST_NIGHTS:]:
        report = _report(runs.folder(store, past.run_id) / "report.json")
        if past.baseline_score is not None and not report.holdout_leaked:
            test = report.held_out_test.hard if report.held_out_test else None
            validation = {"before": past.baseline_score, "after": past.candidate_score}
            scores.append({"night": past.number, **validation, "test": test})
    return scores


class _Test(msgspec.Struct):
    hard: float


class _Report(msgspec.Struct):
    holdout_leaked: bool = False
    held_out_test: _Test | None = None


def _report(path: Path) -> _Report:
    """Empty once the night's folder has been pruned."""
    try:
        return _read(path, path.stat().st_mtime_ns)
    except (OSError, msgspec.DecodeError):
        return _Report()


@lru_cache(maxsize=MOST_NIGHTS)
def _read(path: Path, changed_at_ns: int) -> _Report:
    return msgspec.json.decode(path.read_bytes(), type=_Report)
