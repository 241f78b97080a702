"""How a night stands: its report, if that is of this ending, and what waits for a person."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tallow.models.handoff import PROMPTS
from tallow.store import proposals
from tallow.store.database import Store
from tallow.store.runs import State
from tallow.views.run import RunView


@dataclass(frozen=True)
class NightReport:
    report: dict[str, Any] | None
    """report.json. None until the night ends, and for one that ended without writing it."""
    prompts: Path | None
    """A handoff's prompts, while they wait for answers."""
    pending: list[str]
    """The names of the night's proposals that are neither adopted nor discarded."""


def night_report(store: Store, view: RunView) -> NightReport:
    run, prompts = view.run, view.folder / PROMPTS
    waiting = proposals.pending(store, run.project_id)
    return NightReport(
        report=_fresh_report(view),
        prompts=prompts if run.state is State.PAUSED and prompts.exists() else None,
        pending=[row["name"] for row in waiting if row["run_id"] == run.id],
    )


def _fresh_report(view: RunView) -> dict[str, Any] | None:
    """A resumed night's folder has the report of its last ending until it writes the next."""
    run, path = view.run, view.folder / "report.json"
    if run.state not in (State.FINISHED, State.FAILED) or not path.exists():
        return None
    report: dict[str, Any] = json.loads(path.read_bytes())
    return report if run.state is State.FINISHED or report["notes"] == [run.reason] else None
