"""A row of the editor's Tallow view, and what the rows of every kind of run share."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from tallow.meter.budget_status import budget_status_of_run
from tallow.meter.usage_limits import current_wait
from tallow.runs.liveness import observe
from tallow.runs.project import Project
from tallow.store import overview
from tallow.store.database import Store
from tallow.store.runs import Run, RunKind, State
from tallow.system.text import one_line
from tallow.views.advice import editors_words
from tallow.views.buttons import Button, ShowDetails
from tallow.views.numbers import brief
from tallow.views.run import describe_wait, run_controls, short_wait

KIND_NAMES = {
    RunKind.STORIES: "Run",
    RunKind.SWEEP: "Sweep",
    RunKind.NIGHT: "Night",
    RunKind.TRIAL: "Trial",
}
MOST_OF_A_KIND = 10
MOST_RUNS = 10
MOST_SESSIONS = 12
WAIT_MARK = "usage-limit"


@dataclass(frozen=True)
class Row:
    """A row of the Tallow view. All of its text is plain."""

    id: str
    label: str
    description: str = ""
    tooltip: str = ""
    mark: str = ""
    """The row's kind or state, from which the editor chooses an icon."""
    buttons: Sequence[Button] = ()
    click: Button | None = None
    children: Sequence["Row"] = ()
    expanded: bool = False
    run: str | None = None
    has_stories: bool = False
    """Whether the editor should ask for the row's children when it is opened."""

    def as_json(self) -> dict[str, object]:
        return {
            "id": self.id,
            "label": one_line(self.label, 200),
            "description": one_line(self.description, 200),
            "tooltip": "\n".join(one_line(line, 1_000) for line in self.tooltip.split("\n")[:20]),
            "mark": self.mark,
            "actions": [button.as_json() for button in self.buttons],
            "click": self.click.as_json() if self.click else None,
            "children": [child.as_json() for child in self.children],
            "expanded": self.expanded,
            "run": self.run,
            "hasStories": self.has_stories,
        }


def recent_runs(store: Store, project: Project, lane: RunKind) -> list[Run]:
    """Return the latest runs of a lane, newest first, and one more than is shown."""
    ids = overview.recent_runs(store, project.id, lane, most=MOST_RUNS + 1)
    return [observe(store, run_id) for run_id in ids]


def run_name(run: Run) -> str:
    return f"{KIND_NAMES[run.kind]} of {start_time(run)}"


def start_time(run: Run) -> str:
    began = datetime.fromtimestamp(run.started_at).astimezone()
    return f"{began:%b} {began.day}, {began:%H:%M}"


def newest_only(rows: Sequence[Row]) -> list[Row]:
    show = Button("Show all runs", ShowDetails())
    more = [
        Row(f"{row.id} more", show.title, mark="action", click=show) for row in rows[MOST_RUNS:]
    ]
    return [*rows[:MOST_RUNS], *more]


def run_row(store: Store, run: Run, is_newest: bool, facts: Sequence[str]) -> Row:
    spend = budget_status_of_run(store, run.id, run.display_weight)
    wait = current_wait(store, run)
    state = [] if run.state is State.FINISHED else [short_wait(wait) if wait else run.state.value]
    reason = describe_wait(wait) if wait else editors_words(run.reason or "")
    tooltip = [f"Run {run.id} is {run.state}.", reason, str(spend)]
    return Row(
        run.id,
        f"Sweep, {start_time(run)}" if run.kind == RunKind.SWEEP else start_time(run),
        " · ".join([*state, brief(spend), *facts]),
        "\n".join(filter(None, tooltip)),
        WAIT_MARK if wait else run.state,
        run_controls(run) if is_newest else [],  # Later work bars a resume.
        run=run.id,
    )
