"""What an editor shows of trials: their rows, their verdicts, and the edit that is on trial."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tallow.budget.units import TOKENS
from tallow.night.by_trials.status import pending_status
from tallow.runs.project import Project
from tallow.store import journal, trials
from tallow.store.database import Store
from tallow.store.journal import EventKind
from tallow.store.runs import Run, State
from tallow.trials.comparison import load_comparison
from tallow.views.buttons import Button, Discard, RunNight
from tallow.views.editor.notices import report_button
from tallow.views.editor.rows import Row, newest_only, run_row


def trial_rows(store: Store, recent: Sequence[Run]) -> list[Row]:
    return newest_only([_trial(store, run, run is recent[0]) for run in recent])


def edit_on_trial_rows(store: Store, project: Project) -> Iterator[Row]:
    """Yield the row of the edit that is on trial, which waits for nights and not for a person."""
    if status := pending_status(store, project.id):
        evidence, rules = status.evidence, status.edit.summary.split("\n")
        most = f"up to {TOKENS.short(evidence.cost_to_finish.tokens)} more tokens"
        facts = f"{status.progress} · {most}{'' if evidence.has_history else ', at a guess'}"
        tooltip = "\n".join([status.in_brief, *rules[:8], *status.sentences])
        name = f"on trial {status.edit.id}"
        buttons = [
            Button("Run a night on it", RunNight()),
            Button("Discard", Discard(edit=status.edit.id)),
        ]
        children = [
            Row(f"{name} rule", rules[0], "", tooltip, "subject"),
            *(Row(f"{name} {it.title}", it.title, mark="action", click=it) for it in buttons),
        ]
        yield Row(name, "Edit on trial", facts, tooltip, "proposal", children=children)


def _trial(store: Store, run: Run, is_newest: bool) -> Row:
    comparison = load_comparison(store, run.options.comparison)
    row, report = run_row(store, run, is_newest, []), report_button(run)
    verdicts = journal.of_kinds(store, run.id, (EventKind.TRIAL_VERDICT,))
    if run.state is State.FINISHED and verdicts:
        facts = [verdicts[-1].title.removeprefix("verdict: "), row.description]
        is_better = verdicts[-1].fields.get("verdict") == "better"
        row = replace(row, mark=row.mark if is_better else "unchanged")
    else:
        most = 2 * comparison.plan.tasks * comparison.plan.pairs
        facts = [f"{trials.count_scored(store, comparison.id):,}/{most:,} scored", row.description]
    about = f"A trial of {comparison.subject}."
    return replace(
        row,
        description=" · ".join(facts),
        tooltip=f"{about}\n{row.tooltip}",
        click=report,
        buttons=[*row.buttons, report],
        children=[Row(f"{run.id} subject", comparison.subject, "", about, "subject", click=report)],
        expanded=is_newest,
    )
