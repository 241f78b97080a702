"""The status bar. Its text and tooltip are plain text."""

from dataclasses import dataclass
from typing import Literal

from tallow.meter.standing import Standing
from tallow.store.runs import State
from tallow.system.text import one_line
from tallow.views.numbers import short_count
from tallow.views.run import RunView

Severity = Literal["info", "warning", "error"]


@dataclass(frozen=True)
class StatusBar:
    text: str
    tooltip: str
    severity: Severity = "info"
    state: State | None = None


HIDDEN = StatusBar("", "")


def status_bar(view: RunView | None) -> StatusBar:
    if view is None:
        return StatusBar("Tallow", "No runs yet in this project.")
    run, story = view.run, view.current
    lines = [f"Run {run.id} is {run.state}.", *([one_line(run.reason)] if run.reason else [])]
    if story:
        lines.append(f"{story.key} ({story.progress.phase}): {story.standing}")
    lines.append(f"This run: {view.spend}")

    label = "Tallow" if run.state is State.RUNNING else f"Tallow {run.state}"
    spend = _short(story.standing if story else view.spend)
    text = f"{label}: {one_line(story.key, 32)} {spend}" if story else f"{label}: {spend}"
    return StatusBar(text, "\n".join(lines), _severity(view), run.state)


def _short(standing: Standing) -> str:
    cap = f" / {short_count(standing.cap)}" if standing.cap else ""
    return f"{'~' * standing.estimated}{short_count(standing.weighted)}{cap} weighted"


def _severity(view: RunView) -> Severity:
    if view.run.state is State.FAILED:
        return "error"
    over_cap = view.current is not None and view.current.standing.is_over
    return "warning" if over_cap or view.run.state in (State.PAUSED, State.INTERRUPTED) else "info"
