"""Whatever waits for a person, with what they can do about it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from tallow.meter.record import NIGHT_CAP
from tallow.runs.project import Project
from tallow.store import overview, proposals, runs
from tallow.store.database import Store
from tallow.store.runs import Run, State
from tallow.system.text import listing
from tallow.views.editor import offers_to_raise
from tallow.views.notices import Action, answer_action, unanswered, waiting_prompts
from tallow.views.rows import KINDS, Row, diff_action, log_action, resume_action, run_name

MOST_OF_A_KIND = 10
_HELD = (State.PAUSED, State.INTERRUPTED, State.FAILED)


def waiting_rows(store: Store, project: Project, latest: Sequence[Run]) -> list[Row]:
    """`latest` is the newest night and the newest other run."""
    caps = [*_caps(store, project)][:MOST_OF_A_KIND]
    at_a_cap = {row.actions[0].argument.get("run") for row in caps}
    rows = []
    for run in latest:
        asked = [*_questions(store, run)] if run.state is not State.FINISHED else []
        rows += asked
        if run.state in _HELD and not asked and run.id not in at_a_cap:
            rows.append(_held(store, run))
    return [*rows, *caps, *_proposals(store, project)]


def _questions(store: Store, run: Run) -> Iterator[Row]:
    for question in unanswered(store, run.id)[:MOST_OF_A_KIND]:
        key, actions = question.key, [answer_action(question)]
        if overview.last_progress(store, run.project_id, run.id, key):
            actions += [log_action(run, key), diff_action(run, key)]
        asks = f"{key} asks"
        yield Row(
            f"ask {key}", asks, question.text, f"{asks}: {question.text}", "question", actions
        )


def _held(store: Store, run: Run) -> Row:
    label, actions, reason = (
        f"{KINDS[run.kind]} {run.state}",
        [resume_action(run)],
        run.reason or "",
    )
    if run.state is State.PAUSED and waiting_prompts(store, run):
        actions.insert(0, Action("Open prompts", "tallow.showReport", {"run": run.id}))
        return Row(f"held {run.id}", "Night needs your answers", "", reason, "question", actions)
    return Row(f"held {run.id}", label, reason, reason, run.state, actions)


def _caps(store: Store, project: Project) -> Iterator[Row]:
    for number, offer in enumerate(offers_to_raise(store, project)):
        for action in offer.actions:
            if story := action.argument.get("story"):
                label, limit = f"{story} is over its cap", ""
            else:
                limit = str(action.argument["limit"])
                label = f"{'Night' if limit == NIGHT_CAP else 'Run'} reached its cap"
            yield Row(f"cap {number}", label, limit, offer.text, "over", [action])


def _proposals(store: Store, project: Project) -> Iterator[Row]:
    names = defaultdict(list)
    for row in proposals.pending(store, project.id) if project.id else ():
        names[row["run_id"]].append(row["name"])
    for run_id in [*names][:MOST_OF_A_KIND]:
        actions = [
            Action("Review", "tallow.reviewProposal", {"run": run_id}),
            Action("Adopt", "tallow.adopt", {"run": run_id}),
            Action("Discard", "tallow.discard", {"run": run_id}),
        ]
        files, night = listing(names[run_id], 3), run_name(runs.get(store, run_id))
        tooltip = f"{night} proposes edits to {files}."
        yield Row(f"proposal {run_id}", "Proposed edits", files, tooltip, "proposal", actions)
