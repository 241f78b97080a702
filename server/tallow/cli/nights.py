"""Show a night and its proposals in the terminal."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tallow.cli.output import say, say_labelled, styled
from tallow.store.runs import State
from tallow.system.text import one_line
from tallow.views.night_report import NightReport
from tallow.views.run import RunView

if TYPE_CHECKING:
    from tallow.night.edits.staging import Proposal
    from tallow.night.report import Report

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def show_night(view: RunView, night: NightReport) -> None:
    """Show the lines that only a night has, after those that every run has."""
    report, state = night.report, view.run.state
    if report and state is State.FINISHED:
        _show_findings(report)
    elif view.night and view.night.step:
        say(f"Step: {view.night.step}. Scores come when the night finishes.")
    say()
    if report:
        say(f"Report: {view.folder / 'report.md'}")
    else:
        say(f"Logs: {view.folder}", "dim")
    if night.prompts:
        say(f"Answer the prompts in {night.prompts}")
    if night.pending:
        names = ", ".join(night.pending)
        say(f"`tallow adopt` writes the edits to {names}; --dry-run shows them.")
    if report and state is State.FINISHED:
        if report.dry_run:
            say("This was a dry run, so nothing was staged.")
        elif report.trials and report.trials.trials_left:
            say("The next night goes on with this edit's trials.")
        elif not report.staged:
            say("There is nothing to adopt from this night.")
        if report.budget_stopped:
            say("`tallow resume --budget TOKENS` does what was skipped, under a higher cap.")


def _show_findings(report: Report) -> None:
    is_scored = report.baseline_score is not None
    if is_scored or not report.is_by_trials:
        say(f"Validation: {report.validation_scores if is_scored else 'not scored'}")
    if test := report.held_out_test:
        say(f"Held-out test: {test.passes}")
    edits = [(edit.file or edit.target, edit) for edit in (report.trials or report).edits]
    edits += [(g.skill_name, edit) for g in report.skill_groups for edit in g.edits]
    for target, edit in edits:
        label = styled((f"  {edit.op} ({target}): ", "green"))
        say_labelled(label, styled(one_line(edit.content or edit.anchor)))
    for sentence in [*report.trials.findings, report.trials.totals] if report.trials else ():
        say(sentence)
    if report.why_no_edits:
        say(report.why_no_edits)
    for note in report.notes:
        say(note, "yellow")


def show_diff(proposal: Proposal, diff: Sequence[str], *, stderr: bool = False) -> None:
    evidence = "confirmed" if proposal.confirmed else "not confirmed"
    say(f"{proposal.name}, from night {proposal.run_id} ({evidence})", "bold", stderr=stderr)
    for line in diff or ["The file has these rules already."]:
        say(line, _DIFF_STYLES.get(line[:1], ""), stderr=stderr)
    say(stderr=stderr)
