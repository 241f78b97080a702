"""A row of the Tallow view. All of its text is plain."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from tallow.store.runs import Run, RunKind
from tallow.system.text import one_line
from tallow.views.notices import Action

KINDS = {RunKind.STORIES: "Run", RunKind.SWEEP: "Sweep", RunKind.NIGHT: "Night"}


@dataclass(frozen=True)
class Row:
    id: str
    label: str
    description: str = ""
    tooltip: str = ""
    mark: str = ""
    """What sort of thing this is, or its state. The editor chooses an icon for it."""
    actions: Sequence[Action] = ()
    click: Action | None = None
    children: Sequence["Row"] = ()
    expanded: bool = False
    run: str | None = None
    has_stories: bool = False
    """Its children are asked for when it is opened."""

    def as_json(self) -> dict[str, object]:
        return {
            "id": self.id,
            "label": one_line(self.label, 200),
            "description": one_line(self.description, 200),
            "tooltip": "\n".join(one_line(line, 1_000) for line in self.tooltip.split("\n")[:20]),
            "mark": self.mark,
            "actions": [*map(action_json, self.actions)],
            "click": action_json(self.click) if self.click else None,
            "children": [child.as_json() for child in self.children],
            "expanded": self.expanded,
            "run": self.run,
            "hasStories": self.has_stories,
        }


def action_json(action: Action) -> dict[str, object]:
    return {"title": action.title, "command": action.command, "argument": action.argument}


def run_name(run: Run) -> str:
    return f"{KINDS[run.kind]} of {start_time(run)}"


def start_time(run: Run) -> str:
    began = datetime.fromtimestamp(run.started_at).astimezone()
    return f"{began:%b} {began.day}, {began:%H:%M}"


def resume_action(run: Run) -> Action:
    return Action("Resume", "tallow.resume", {"run": run.id})


def stop_action(run: Run) -> Action:
    return Action("Stop", "tallow.stop", {"run": run.id})


def log_action(run: Run, key: str, session_id: str | None = None) -> Action:
    argument: dict[str, object] = {"run": run.id, "story": key, "session": session_id}
    return Action("Show session", "tallow.showSession", argument)


def diff_action(run: Run, key: str, title: str = "Show changes") -> Action:
    return Action(title, "tallow.showDiff", {"run": run.id, "story": key})
