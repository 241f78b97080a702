"""A night, its estimate and its proposals as terminal text."""

from __future__ import annotations

import difflib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tallow.cli.output import Cell, print_table, say, say_labelled, styled
from tallow.night.report import score
from tallow.store.runs import State
from tallow.system.text import one_line
from tallow.views.night_report import NightReport
from tallow.views.run import RunView

if TYPE_CHECKING:
    from tallow.night.edits.staging import Proposal
    from tallow.night.estimate import Cost, StepEstimate

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def show_night(view: RunView, night: NightReport) -> None:
    """What follows the lines that every run has."""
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
        if report["dry_run"]:
            say("This was a dry run, so nothing was staged.")
        elif not report["staged"]:
            say("There is nothing to adopt from this night.")
        if report["budget_stopped"]:
            advice = "`tallow resume --budget TOKENS` does what was skipped, under a higher cap."
            say(advice)


def _show_findings(report: dict[str, Any]) -> None:
    before, after = score(report["baseline_score"]), score(report["candidate_score"])
    scored = report["baseline_score"] is not None
    say(f"Validation: {f'{before} before, {after} after' if scored else before}")
    if test := report["held_out_test"]:
        say(f"Held-out test: {score(test['hard'])} on {test['n_test']:,} tasks")
    edits = [(edit["target"], edit) for edit in report["edits"]]
    edits += [(g["skill_name"], edit) for g in report["skill_groups"] for edit in g["edits"]]
    for target, edit in edits:
        label = styled((f"  {edit['op']} ({target}): ", "green"))
        say_labelled(label, styled(one_line(edit["content"] or edit["anchor"])))
    if report["no_edits_reason"] and report["gate_action"] in ("reject", "greedy_noop"):
        say(report["no_edits_reason"])
    for note in report["notes"]:
        say(note, "yellow")


def show_estimate(steps: Sequence[StepEstimate], cap_tokens: int, mode: str) -> None:
    from tallow.night.edits.gate import MAX_ROUNDS

    cap = f'a cap of {cap_tokens:,} in "{mode}" mode' if cap_tokens else "no cap"
    say(f"Likely weighted tokens, with {cap}. Nothing was spent.\n")
    rows: list[list[Cell]] = [
        [step.name, f"{step.calls:,}", *_cost_cells(step.cached), *_cost_cells(step.uncached)]
        for step in steps
    ]
    calls, cached = sum(s.calls for s in steps), sum(s.cached.weighted for s in steps)
    uncached = sum(step.uncached.weighted for step in steps)
    rows.append([("all steps", "bold"), f"{calls:,}", f"{cached:,}", "", f"{uncached:,}", ""])
    headings = ["Step", "Calls", "With the cache", "Fits", "Without", "Fits"]
    print_table(headings, rows, figures=["Calls", "With the cache", "Without"])
    say(f"\nA final validation takes from 0 to {MAX_ROUNDS} rounds, as the evidence needs.", "dim")


def _cost_cells(cost: Cost) -> list[Cell]:
    return [f"{cost.weighted:,}", ("yes", "green") if cost.fits else ("no", "red")]


def diff_of(root: Path, proposal: Proposal) -> list[str]:
    """Today's file against what adopting would make of it."""
    from tallow.night.edits.staging import preview

    before, after = preview(root, proposal)
    name = str(proposal.path)
    return [*difflib.unified_diff(before.splitlines(), after.splitlines(), name, name, lineterm="")]


def show_diff(proposal: Proposal, diff: Sequence[str], *, stderr: bool = False) -> None:
    evidence = "confirmed" if proposal.confirmed else "not confirmed"
    say(f"{proposal.name}, from night {proposal.run_id} ({evidence})", "bold", stderr=stderr)
    for line in diff or ["The file has these rules already."]:
        say(line, _DIFF_STYLES.get(line[:1], ""), stderr=stderr)
    say(stderr=stderr)
