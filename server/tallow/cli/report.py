"""Print a run, its stories and its events for a person to read."""

import time
from dataclasses import replace

from tallow.budget.caps import BudgetStatus, Reading
from tallow.budget.units import DOLLARS, TOKENS, Unit
from tallow.cli.interface import print_document
from tallow.cli.nights import show_night
from tallow.cli.output import Cell, print_table, say, say_labelled, say_line, styled
from tallow.store.database import Store
from tallow.store.journal import Event, EventKind, Urgency
from tallow.store.runs import State
from tallow.store.stories import Phase
from tallow.stories.commands import restore_command
from tallow.system.text import local_time, one_line
from tallow.views.buttons import Button, Stop
from tallow.views.documents import night_document, status_document
from tallow.views.night_report import night_report
from tallow.views.run import RunView, StoryView, describe_wait, run_controls
from tallow.views.trial import trial_document, view_trial
from tallow.views.windows import describe_windows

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


def show_run(store: Store, view: RunView, *, as_json: bool) -> None:
    """Print how a run stands, in the form that the command which began it uses."""
    if as_json and view.night:
        print_document(night_document(view, night_report(store, view)))
    elif as_json and view.trial:
        print_document(trial_document(view_trial(store, view.run), status_document(view)))
    elif as_json:
        print_document(status_document(view))
    else:
        describe_run(store, view)


def describe_run(store: Store, view: RunView) -> None:
    run = view.run
    name = "Run" if run.has_stories else run.kind.capitalize()
    reason = f": {run.reason}" if run.reason else ""
    say_line(styled((f"{name} {run.id} ", "bold"), state_cell(run.state), reason))
    if run.options.until and run.state is State.RUNNING:
        say(f"It stops by {local_time(run.options.until)}.")
    if view.wait:
        say(describe_wait(view.wait), "yellow")
    spend = replace(view.spend, cap=view.night.budget.cap) if view.night else view.spend
    say(f"Spent {spend}, {view.cost}")
    for line in describe_windows(view.windows):
        say(line)
    if run.options.branch and view.stories:
        say(f"Its work lands on the branch {run.options.branch}.")
    if view.night:
        show_night(view, night_report(store, view))
    elif view.trial:
        say(f"{view.trial}. `tallow report {run.id}` says what they show.")
    else:
        _show_stories(view)
    for button in run_controls(run):
        _show_as_command(view, button)


def _show_as_command(view: RunView, button: Button) -> None:
    """Print the command that does what an editor's button would."""
    if isinstance(button.action, Stop):
        say("`tallow status` shows its progress, and `tallow stop` stops it.")
    elif any(question.answer is None for question in view.questions):
        is_parked = any(story.progress.is_parked for story in view.stories)
        resume = "leaves it parked" if is_parked else "goes on without"
        say(f'`tallow answer "..."` answers and carries on; `tallow resume` {resume}.')
    elif not view.held_by:  # At a cap, the run's reason says how to go on.
        say("`tallow resume` carries on.")


def _show_stories(view: RunView) -> None:
    if view.stories:
        say()
        headings = [*budget_headings(TOKENS), DOLLARS.heading]
        print_table(
            ["Story", "Phase", *headings], [*map(_story_row, view.stories)], figures=headings
        )
        if any(story.budget.estimated and story.budget.usage.raw for story in view.stories):
            say("~ partly estimated: the agent reported no usage", "dim")
    say()
    for question in view.questions:
        answer = f" You said: {one_line(question.answer)}" if question.answer else ""
        say(f"{question.key} asks: {one_line(question.text, 2_000)}{answer}", "yellow")
    for story in view.stories:
        if story.progress.reason and story.progress.phase is not Phase.ESCALATED:
            say(f"{story.key}: {one_line(story.progress.reason)}")
        if story.progress.saved_ref and story.progress.is_deferred:
            say(f"{story.key}: `{restore_command(story.key)}` brings back its work.")
        elif story.progress.saved_ref:
            say(f"{story.key}: its work is saved in {story.progress.saved_ref}")
    if view.stories and view.run.state is not State.RUNNING:
        say(f"`tallow report {view.run.id}` says what to check and merge, and what it cost.")
    if view.folder.exists():
        say(f"Logs: {view.folder}", "dim")


def _story_row(story: StoryView) -> list[Cell]:
    figures = *budget_cells(story.budget), raw_figure(story.budget), str(story.dollars)
    return [story.key, state_cell(story.progress.phase), *figures]


def show_event(event: Event, time_format: str = "%H:%M:%S", *, stderr: bool = False) -> None:
    calls_for_attention = event.urgency > Urgency.ROUTINE or event.kind == EventKind.WARNING
    style = (
        "yellow" if calls_for_attention else "green" if event.kind == EventKind.STORY_DONE else ""
    )
    moment = time.strftime(time_format, time.localtime(event.ts))
    say_labelled(styled((moment, "dim"), "  "), styled((event.text, style)), stderr=stderr)


def state_cell(state: str) -> Cell:
    return str(state), _STYLES.get(state, "")


def raw_figure(budget: BudgetStatus) -> str:
    return "unknown" if budget.is_unknown else f"{budget.usage.raw:,}"


def cap_figure(unit: Unit, cap: float) -> str:
    return unit.figure(cap) if cap else "none"


def budget_headings(unit: Unit) -> list[str]:
    """Return the headings of `budget_cells`, and of the raw tokens that follow them."""
    return [unit.heading, "Cap", "Headroom", "Raw tokens"]


def budget_cells(budget: Reading) -> list[Cell]:
    left = None if budget.is_unknown else budget.headroom
    headroom = "" if left is None else budget.unit.figure(left)
    return [budget.figure, cap_figure(budget.unit, budget.cap), (headroom, "red" * budget.is_over)]
