"""What an editor draws on a backlog's rows. No word of the file is repeated, so none can act."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tallow.backlog.kinds import kind_of
from tallow.backlog.model import Backlog, Status
from tallow.meter.standing import Standing, story_cap
from tallow.store import questions, stories, story_totals
from tallow.store.database import Store
from tallow.store.runs import Run, State
from tallow.store.stories import Phase
from tallow.stories.selection import done_keys, open_entries, why_waiting
from tallow.views.history import History
from tallow.views.notices import Action
from tallow.views.project_files import ProjectFiles
from tallow.views.status_bar import short_standing


class Spend(NamedTuple):
    """An inlay hint."""

    line: int
    story_id: int
    label: str


@dataclass(frozen=True)
class _InHand:
    phases: dict[str, Phase]
    asked: set[str]


def story_spends(
    store: Store, history: History, files: ProjectFiles, path: Path
) -> dict[Spend, Standing]:
    """Of each story that has had a session, against the cap that it would be held to now."""
    if (run := history.story_run(store)) is None:
        return {}
    limits, name = files.limits_for(store, run), files.name_of(path)
    totals = story_totals.by_key(store, history.project_id, name)
    phases = _in_hand(store, run, name).phases
    spends = {}
    for story in files.backlog(path).stories:
        if total := totals.get(story.key):
            cap = story_cap(total.raised_cap, limits)
            standing = Standing(total.usage, limits.cache_read_weight, cap, total.estimated)
            label = short_standing(standing)
            if phase := phases.get(story.key):
                is_halted = run.state is not State.RUNNING and phase is not Phase.ESCALATED
                label = f"{run.state if is_halted else phase} · {label}"
            spends[Spend(story.line, total.story_id, label)] = standing
    return spends


def story_lenses(
    store: Store, history: History, files: ProjectFiles, path: Path
) -> list[tuple[int, Action]]:
    """Each with its line."""
    run, name, backlog = history.story_run(store), files.name_of(path), files.backlog(path)
    worked_on = story_totals.by_key(store, history.project_id, name)
    in_hand = _in_hand(store, run, name)
    is_live = run is not None and run.state is State.RUNNING
    starts = {} if is_live else _starts(backlog, is_current=path == files.backlog_path())
    lenses = []
    for story in backlog.stories:
        key, actions = story.key, []
        if key in in_hand.asked:
            actions.append(Action("Answer", "tallow.answer", {"story": key}))
        if run and (key in in_hand.phases or key in in_hand.asked):
            title, command = ("Stop", "tallow.stop") if is_live else ("Resume", "tallow.resume")
            actions.append(Action(title, command, {"run": run.id}))
        elif key in starts:
            actions.append(starts[key])
        if key in worked_on:
            actions.append(Action("Show session", "tallow.showSession", {"story": key}))
        lenses += [(story.line, action) for action in actions]
    return lenses


def _in_hand(store: Store, run: Run | None, backlog_name: str) -> _InHand:
    if run is None or run.state is State.FINISHED or run.options["backlog"] != backlog_name:
        return _InHand({}, set())
    asked = {each.key for each in questions.of_run(store, run.id) if each.answer is None}
    return _InHand(stories.unsettled_phases(store, run.id), asked)


def _starts(backlog: Backlog, *, is_current: bool) -> dict[str, Action]:
    if not is_current:
        entries = open_entries(backlog) if kind_of(backlog.path) == "ledger" else []
        return {entry.key: Action("Sweep all open work", "tallow.sweep", {}) for entry in entries}
    done = done_keys(backlog)
    return {
        story.key: Action("Run", "tallow.run", {"story": story.key})
        for story in backlog.stories
        if story.startable
        and story.status not in (Status.DONE, Status.SKIPPED)
        and not why_waiting(story, done)
    }
