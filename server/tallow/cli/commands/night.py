"""`tallow night`"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from tallow.cli.options import AsJson, Detach
from tallow.cli.output import print_document, say


def night(
    tasks: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Default: night.tasks, tasks.json, or else mine sessions."
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Spend and report as usual, but stage nothing.")
    ] = False,
    estimate: Annotated[
        bool, typer.Option("--estimate", help="Say what each step would cost, and spend nothing.")
    ] = False,
    detach: Detach = False,
    as_json: AsJson = False,
) -> int:
    """Replay tasks, and propose the edits to the skill and memory that improve them."""
    if estimate:
        _estimate(tasks, as_json=as_json)
        return 0

    from tallow.cli.follow import launch
    from tallow.runs.nights import start_night
    from tallow.runs.project import find_project
    from tallow.store.database import Store

    project = find_project(Path.cwd())
    with Store() as store:
        start = partial(start_night, store, project, tasks, dry_run=dry_run)
        return launch(store, project, start, detach=detach, as_json=as_json).exit_code


def _estimate(tasks_path: Path | None, *, as_json: bool) -> None:
    from tallow.cli.nights import show_estimate
    from tallow.night.estimate import estimate_night, small_cap_warning
    from tallow.night.tasks.mining import mining_prompts
    from tallow.night.tasks.task import with_splits
    from tallow.runs.nights import free_harvest, plan_night
    from tallow.runs.project import find_project
    from tallow.views.documents import estimate_document

    project = find_project(Path.cwd())
    plan = plan_night(project, tasks_path)
    settings, limits = plan.settings, plan.settings.limits
    warnings, cap_tokens = [*plan.warnings], limits.max_tokens_per_night
    if plan.tasks_file:
        tasks, mining = plan.tasks_file.tasks, []
    else:
        found, guessed = free_harvest(project, settings)
        tasks, mining = guessed.tasks, mining_prompts(found.digests, settings)
        warnings += found.notes
        if tasks:
            warnings.append(f"The tasks are not mined yet, so this supposes {len(tasks):,}.")
    tasks = with_splits(tasks, settings)
    steps = estimate_night(project.root, tasks, plan.documents, settings, cap_tokens, mining)
    if too_small := small_cap_warning(steps, cap_tokens):
        warnings.append(too_small)
    if as_json:
        print_document(estimate_document(steps, limits, warnings))
        return
    if steps:
        show_estimate(steps, cap_tokens, limits.night_budget_mode)
    else:
        say("A night would have no tasks, and would spend nothing.")
    for warning in warnings:
        say(f"warning: {warning}", "yellow")
