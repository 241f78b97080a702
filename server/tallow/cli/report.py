"""A run, its stories and its events as terminal text."""

import time

from tallow.cli.output import Cell, print_document, print_table, say, say_labelled, say_line, styled
from tallow.meter.standing import Standing
from tallow.store.journal import Event, Urgency
from tallow.store.runs import State
from tallow.system.text import one_line
from tallow.views.documents import status_document
from tallow.views.run import RunView, StoryView

_STYLES = {
    "running": "cyan",
    "finished": "green",
    "done": "green",
    "paused": "yellow",
    "interrupted": "yellow",
    "stopped": "yellow",
    "deferred": "yellow",
    "escalated": "yellow",
    "failed": "red",
}


def show_run(view: RunView, *, as_json: bool) -> None:
    if as_json:
        print_document(status_document(view))
        return
    run = view.run
    reason = f": {run.reason}" if run.reason else ""
    say_line(styled((f"Run {run.id} ", "bold"), state_cell(run.state), reason))
    say(f"Spent {view.spend}")
    if view.stories:
        say()
        figures = ["Weighted tokens", "Cap", "Headroom", "Raw tokens"]
        print_table(["Story", "Phase", *figures], list(map(_row, view.stories)), figures=figures)
        if any(story.standing.estimated for story in view.stories):
            say("~ partly estimated: the agent reported no usage", "dim")
    say()
    for story in view.stories:
        if story.progress.reason:
            say(f"{story.key}: {one_line(story.progress.reason)}")
        if story.progress.saved_ref:
            say(f"{story.key}: its work is saved in {story.progress.saved_ref}")
    say(f"Logs: {view.folder}", "dim")
    if run.state is State.RUNNING:
        say("`tallow status` shows its progress, and `tallow stop` stops it.")
    elif run.state is not State.FINISHED:
        say("`tallow resume` carries on.")


def show_event(event: Event, time_format: str = "%H:%M:%S", *, stderr: bool = False) -> None:
    calls_for_attention = event.urgency > Urgency.ROUTINE or event.kind == "warning"
    style = "yellow" if calls_for_attention else "green" if event.kind == "story-done" else ""
    moment = time.strftime(time_format, time.localtime(event.ts))
    say_labelled(styled((moment, "dim"), "  "), styled((event.text, style)), stderr=stderr)


def state_cell(state: str) -> Cell:
    return str(state), _STYLES.get(state, "")


def weighted_figure(standing: Standing) -> str:
    return f"{'~' * standing.estimated}{standing.weighted:,}"


def _row(story: StoryView) -> list[Cell]:
    standing = story.standing
    return [
        story.key,
        state_cell(story.progress.phase),
        weighted_figure(standing),
        f"{standing.cap:,}" if standing.cap else "none",
        ("" if standing.headroom is None else f"{standing.headroom:,}", "red" * standing.is_over),
        f"{standing.usage.raw:,}",
    ]
