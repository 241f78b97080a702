"""Start a run and follow it to its end, with a line for each event and a live budget bar."""

import signal
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from tallow.cli.output import console, say, styled
from tallow.cli.report import show_event, show_run
from tallow.notify.pending import wait_for_quick_receivers
from tallow.runs.project import Project, find_project
from tallow.runs.stop import stop
from tallow.store import journal
from tallow.store.database import Store
from tallow.store.journal import EventKind
from tallow.store.runs import Run, State
from tallow.system.errors import TallowError
from tallow.system.text import one_line
from tallow.views.run import RunView, describe_wait, view_run

Start = Callable[[Store, Project], Run]

_POLL_SECONDS = 0.1
_BAR_COLUMNS = 24


def launch(start: Start, *, detach: bool, as_json: bool) -> int:
    """Start a run in this folder's project, follow it unless detached, and return the exit code."""
    project = find_project(Path.cwd())
    with Store() as store:
        view = follow(store, project, start, detach=detach, stderr=as_json)
        show_run(store, view, as_json=as_json)
    return view.exit_code


def follow(
    store: Store, project: Project, start: Start, *, detach: bool = False, stderr: bool
) -> RunView:
    """Call `start`, print its run's events until it ends, and return how it then stands."""
    # From before the start, signals are only noted, so that none leaves a run spending unseen.
    # SIGHUP is not among them, since closing the terminal leaves the run going.
    interrupts: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: interrupts.append(number))
    tell_once = cache(partial(say, store.stuck_message, "yellow", stderr=True))

    def wait_unless_interrupted() -> None:
        if interrupts:
            raise TallowError(store.stuck_message)
        tell_once()

    store.while_locked = wait_unless_interrupted
    run_id = start(store, project).id
    events = journal.of_run(store, run_id)
    shown_id = (
        max(e.id for e in events if e.kind in (EventKind.RUN_START, EventKind.RUN_RESUME)) - 1
    )

    with Live(console=console(stderr), auto_refresh=False, transient=True) as live:
        while True:
            if interrupts:
                # Whatever read the output may be gone too, and printing would then fail.
                try:
                    say("Stopping the run. Its work is kept.", "yellow", stderr=stderr)
                finally:
                    stop(store, project, run_id)
            # Read before the events, so that a run seen to have ended has none still to show.
            view = view_run(store, run_id, only_unsettled=True)
            if not detach and view.run.state is not State.RUNNING:
                wait_for_quick_receivers(store, view.run.project_id, run_id)
            for event in journal.of_run(store, run_id, after_id=shown_id):
                show_event(event, stderr=stderr)
                shown_id = event.id
            if detach or view.run.state is not State.RUNNING:
                break
            if live.console.is_interactive:
                live.update(_progress(view), refresh=True)
            time.sleep(_POLL_SECONDS)

    say(stderr=stderr)
    return view_run(store, run_id)


def _progress(view: RunView) -> RenderableType:
    """Return what a terminal shows below the events: the current work and its budget bar."""
    footer = styled((f"This run: {view.spend}, {view.cost}. Ctrl-C stops it.", "dim"))
    if view.wait:
        footer = styled((f"{describe_wait(view.wait)}\n", "yellow")) + footer
    if night := view.night:
        budget, name, stage, title = night.budget, "Night", night.step or "starting", ""
    elif story := view.current:
        budget, name, stage = story.budget, story.key, story.progress.phase
        title = f"- {one_line(story.progress.title)}"
    elif view.trial:
        return Group("", styled(("Trial ", "bold"), (str(view.trial), "cyan")), footer)
    else:
        return Group("", footer)
    over = "(over its cap) " * budget.is_over
    heading = styled((f"{name} ", "bold"), (f"{stage} ", "cyan"), (over, "red"), title)
    heading.no_wrap, heading.overflow = True, "ellipsis"
    spend = styled((str(budget), "red" * budget.is_over))
    if not budget.cap:
        return Group("", heading, spend, footer)
    colour = "red" if budget.is_over else "green"
    gauge = Table.grid(padding=(0, 1))
    bar = ProgressBar(
        budget.cap, budget.weighted, _BAR_COLUMNS, complete_style=colour, finished_style=colour
    )
    gauge.add_row(bar, spend)
    return Group("", heading, gauge, footer)
