"""`tallow night`, and `tallow harvest`, which writes tasks for one."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

from tallow.budget.caps import BudgetStatus
from tallow.cli.follow import launch
from tallow.cli.interface import AsJson, Detach, Option, print_document
from tallow.cli.output import Cell, print_table, say
from tallow.config.limits import Limits
from tallow.models.contract import Prompt
from tallow.night.by_trials.outlook import Outlook, outlook
from tallow.night.by_trials.readiness import why_no_trials
from tallow.night.edits.gate import MAX_ROUNDS
from tallow.night.estimate import Cost, StepEstimate, estimate_night, small_cap_warning
from tallow.night.tasks.files import DEFAULT_NAME, task_to_json
from tallow.night.tasks.mining import mining_prompts
from tallow.night.tasks.task import Task, assign_splits
from tallow.runs.nights import free_harvest, harvest_to_file, plan_night, start_night
from tallow.runs.project import find_project
from tallow.store.database import Store
from tallow.system.text import one_line
from tallow.views.documents import Document


def night(
    tasks: Annotated[
        Path | None,
        Option("--tasks", "Default: night.tasks, tasks.json, or else mine sessions.", "FILE", Path),
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", "Spend and report as usual, but stage nothing.")
    ] = False,
    estimate: Annotated[
        bool, Option("--estimate", "Say what each step would cost, and spend nothing.")
    ] = False,
    detach: Detach = False,
    as_json: AsJson = False,
) -> int:
    if estimate:
        _estimate(tasks, as_json=as_json)
        return 0
    start = partial(start_night, tasks_path=tasks, dry_run=dry_run)
    return launch(start, detach=detach, as_json=as_json)


def _estimate(tasks_path: Path | None, *, as_json: bool) -> None:
    project = find_project(Path.cwd())
    plan = plan_night(project, tasks_path)
    settings, limits = plan.settings, plan.settings.limits
    warnings, cap_tokens = [*plan.warnings], limits.max_tokens_per_night
    ahead = None
    if settings.night.gate_mode == "trials":
        with Store() as store:
            ahead = outlook(store, project.id, project.root, settings)
        warnings += [*filter(None, [why_no_trials(project.root, settings)]), *ahead.warnings]
    if ahead and not ahead.makes_an_edit:
        tasks, mining = list[Task](), list[Prompt]()
    elif plan.tasks_file:
        tasks, mining = plan.tasks_file.tasks, []
    else:
        found, guessed = free_harvest(project, settings)
        tasks, mining = guessed.tasks, mining_prompts(found.digests, settings)
        warnings += found.notes
        if tasks:
            warnings.append(f"The tasks are not mined yet, so this supposes {len(tasks):,}.")
    tasks = assign_splits(tasks, settings.night)
    steps = estimate_night(project.root, tasks, plan.documents, settings, cap_tokens, mining)
    if too_small := small_cap_warning(steps, cap_tokens):
        warnings.append(too_small)
    if as_json:
        by_trials = {"trials": _outlook_document(ahead)} if ahead else {}
        print_document({**_estimate_document(steps, limits, warnings), **by_trials})
        return
    if steps:
        _show_estimate(steps, cap_tokens, limits.night_budget_mode)
    if ahead:
        say("\n".join(ahead.sentences))
    elif steps:
        rounds = f"from 0 to {MAX_ROUNDS} rounds"
        say(f"\nA final validation takes {rounds}, as the evidence needs.", "dim")
    else:
        say("A night would have no tasks, and would spend nothing.")
    for warning in warnings:
        say(f"warning: {warning}", "yellow")


def _show_estimate(steps: Sequence[StepEstimate], cap_tokens: int, mode: str) -> None:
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


def _cost_cells(cost: Cost) -> list[Cell]:
    return [f"{cost.weighted:,}", ("yes", "green") if cost.fits else ("no", "red")]


def harvest(
    output: Annotated[
        Path | None, Option("--output", "Default: the project's tasks.json.", "FILE", Path)
    ] = None,
    lookback_hours: Annotated[
        float | None,
        Option(
            "--lookback-hours", "0 reads all. Default: what the next night would read.", "N", float
        ),
    ] = None,
    replace: Annotated[
        bool, Option("--replace", "Replace the file, and keep a copy in the data directory.")
    ] = False,
    private: Annotated[
        bool, Option("--private", "Have git ignore the file, so that no story commits it.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    project = find_project(Path.cwd())
    path = (output or project.root / DEFAULT_NAME).absolute()
    found, mined = harvest_to_file(
        project, path, lookback_hours, may_replace=replace, is_private=private
    )
    notes, tasks = [*found.notes, *mined.notes], mined.tasks
    if as_json:
        counts = {"n_sessions": len(found.digests), "n_tasks": len(tasks)}
        listed = {"tasks": [*map(task_to_json, tasks)], "notes": notes}
        print_document({"output": str(path) if tasks else None, **counts, **listed})
        return
    if tasks:
        rows = [[t.id, ", ".join(t.tags), t.grading, one_line(t.intent, 60)] for t in tasks]
        print_table(["Task", "From", "Graded by", "Request"], rows)
        say(f"\nWrote {path} (tasks: {len(tasks):,}; sessions: {len(found.digests):,}).")
        say('Read it, remove what is private, and set "reviewed": true.')
        say("Then `tallow night --tasks FILE` replays it.")
    for note in notes:
        say(note, "yellow")


def _outlook_document(ahead: Outlook) -> Document:
    return {
        "makes_an_edit": ahead.makes_an_edit,
        "pair_tokens": ahead.pair_tokens,
        "has_history": ahead.has_history,
        "trials_left": ahead.trials_left,
        "tokens_to_finish": ahead.tokens_to_finish,
        "findings": ahead.sentences,
    }


def _estimate_document(
    steps: Sequence[StepEstimate], limits: Limits, warnings: Sequence[str]
) -> Document:
    def cost_members(cost: Cost) -> Document:
        budget = BudgetStatus(cost.usage, limits.cache_read_weight, 0, True)
        return {"usage": budget.as_json(), "fits": cost.fits}

    return {
        "max_tokens_per_night": limits.max_tokens_per_night,
        "night_budget_mode": limits.night_budget_mode,
        "steps": [
            {
                "step": step.name,
                "calls": step.calls,
                "cached": cost_members(step.cached),
                "uncached": cost_members(step.uncached),
            }
            for step in steps
        ],
        "warnings": warnings,
    }
