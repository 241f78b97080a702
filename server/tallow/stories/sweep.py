"""Work through deferred work. Each bundle is a story, known by the key of its first entry."""

from collections import Counter
from dataclasses import replace

from tallow.backlog.files import read_backlog
from tallow.backlog.model import Backlog, Status, Story
from tallow.meter.halt import pause
from tallow.store import latches, questions, runs, stories
from tallow.store.database import Store
from tallow.store.runs import Run
from tallow.store.stories import Phase
from tallow.stories.escalation import with_answer
from tallow.stories.issues.withdrawn import entries_to_sweep
from tallow.stories.job import triage_key
from tallow.stories.loop import Loop
from tallow.stories.selection import open_entries
from tallow.stories.triage import Ruling, stored_rulings
from tallow.stories.workspace import Workspace


def run_sweep(store: Store, run: Run, held_locks: tuple[int, ...]) -> str:
    loop, folder = Loop(store, run, held_locks), runs.folder(store, run.id)
    if not stories.in_run(store, run.id) and not entries_to_sweep(loop.home):
        return "No deferred work is open"

    def to_do(_: Backlog) -> list[Story]:
        begun = stories.in_run(store, run.id)
        if not begun:
            title = "Close deferred work that is resolved"
            return [Story(triage_key(run.id), 1, Status.TODO, "", title, "", exclusive=True)]
        if not begun[0].is_settled:
            return []
        return _bundles(store, run, loop.home, stored_rulings(folder))

    loop.work_through(to_do, uncounted=1)
    _pause_for_decisions(store, run)
    phases = Counter(progress.phase for progress in stories.in_run(store, run.id)[1:])
    resolved = len(stories.in_run(store, run.id)[0].closes)
    left = len(open_entries(read_backlog(loop.home.backlog)))
    bundles = f"{phases[Phase.DONE]} bundles done, {phases[Phase.DEFERRED]} deferred"
    return f"{bundles}; {resolved} entries were resolved already, and {left} stay open"


def _bundles(store: Store, run: Run, home: Workspace, rulings: list[Ruling]) -> list[Story]:
    still_open = {entry.key: entry for entry in entries_to_sweep(home)}
    answered = {each.key: each for each in questions.of_run(store, run.id) if each.answer}
    bundles = []
    for ruling in rulings:
        first = still_open.get(ruling.keys[0])
        if first is None or not (ruling.action == "bundle" or first.key in answered):
            continue
        entries = [still_open[key] for key in ruling.keys if key in still_open]
        text = "\n\n".join(entry.text for entry in entries)
        if ruling.action == "bundle":
            bundle = replace(first, title=ruling.note or first.title, text=text)
        else:
            bundle = replace(first, text=with_answer(text, answered[first.key]))
        bundles.append(replace(bundle, closes_deferred=tuple(entry.key for entry in entries)))
    return bundles


def _pause_for_decisions(store: Store, run: Run) -> None:
    """Pause once for the sweep's open decisions. One left unanswered waits for a later sweep."""
    waiting = [each for each in questions.of_run(store, run.id) if each.answer is None]
    if waiting and latches.trip(store, "decisions", run.id, run.project_id, 0):
        raise pause(" ".join(f"{each.key} needs your decision: {each.text}" for each in waiting))
