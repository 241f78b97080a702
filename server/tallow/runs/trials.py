"""Plan and start a run that compares today's set-up with a changed one."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from pydantic import ValidationError

from tallow.config.agents import Agent, Agents, Stage
from tallow.config.load import load_settings
from tallow.config.models import Settings
from tallow.night.edits.staging import preview
from tallow.runs.launch import new_run, sole_run, start_run
from tallow.runs.pricing import refuse_unpriced_models
from tallow.runs.project import Project
from tallow.runs.proposals import chosen_proposals
from tallow.sessions.run import why_unavailable
from tallow.store.database import Store
from tallow.store.runs import Run, RunKind, RunOptions
from tallow.system.errors import RefusedError
from tallow.system.files import read_text
from tallow.trials.comparison import Arm
from tallow.trials.evidence import Evidence, evidence_of
from tallow.trials.finding import Progress, find_tasks
from tallow.trials.planning import plan_comparison, store_comparison, todays_arm
from tallow.trials.task import TrialTask
from tallow.trials.warnings import warnings_of

_MOST_BYTES = 1 << 20


@dataclass(frozen=True)
class Wanted:
    """How the new arm differs from today's set-up."""

    files: Sequence[str] = ()
    """Each is NAME=PATH, where no path stands for no such file."""
    model: str | None = None
    agent: str | None = None
    proposal: str | None = None
    """A night's id, or "" for the latest with a pending proposal."""


@dataclass(frozen=True)
class TrialPlan:
    settings: Settings
    evidence: Evidence
    warnings: list[str]


def plan_trial(
    store: Store,
    project: Project,
    wanted: Wanted,
    progress: Progress,
    raise_if_stopped: Callable[[], None] = lambda: None,
) -> TrialPlan:
    """Read and check all that the comparison needs. No model is called."""
    root, settings = project.root, load_settings(project.root)
    changes: dict[str, str | None] = dict(_proposed(store, project, wanted.proposal))
    for name, text in (_file(root, each) for each in wanted.files):
        if name in changes:
            raise RefusedError(f"{name} is changed twice. Give one text for it.")
        changes[name] = text
    old = todays_arm(root, settings)
    # A file that instructs no known agent would otherwise be an old commit's in the old arm.
    others = (name for name in changes if name not in old.files and (root / name).is_file())
    old = old.with_files({name: read_text(root / name, max_bytes=_MOST_BYTES) for name in others})
    new = Arm(_agent(settings, wanted).model_dump(mode="json"), old.files).with_files(changes)

    def tasks() -> Sequence[TrialTask]:
        return find_tasks(
            store, project.id, root, settings, raise_if_stopped=raise_if_stopped, progress=progress
        ).tasks

    comparison = plan_comparison(store, project.id, settings, old, new, tasks)
    evidence = evidence_of(store, project.id, comparison)
    return TrialPlan(settings, evidence, warnings_of(root, comparison))


def start_trial(store: Store, project: Project, plan: TrialPlan) -> Run:
    comparison = plan.evidence.comparison
    for arm in (comparison.old, comparison.new):
        agent = Agents.model_validate(arm.agent)
        if cause := why_unavailable(agent, project.root):
            raise RefusedError(cause)
        as_the_agent = plan.settings.model_copy(update={"agent": agent})
        refuse_unpriced_models(store, RunKind.TRIAL, "", as_the_agent)
    with sole_run(store, project, RunKind.TRIAL) as lock:
        comparison = store_comparison(store, project.ensure_id(store), comparison)
        options = RunOptions(comparison=comparison.id)
        run = new_run(store, project, RunKind.TRIAL, plan.settings, options)
        summary = f"a trial of {comparison.subject}, on {comparison.plan.tasks} tasks"
        return start_run(store, run, lock, summary, plan.warnings)


def _agent(settings: Settings, wanted: Wanted) -> Agent:
    """Return the new arm's agent. Another one has its settings under [agent.*], if it is there."""
    usual = settings.agent_for("develop")
    values = usual.model_dump()
    if wanted.agent not in (None, usual.name):
        agents = settings.agent
        others = [*map(agents.for_stage, get_args(Stage)), agents.for_fallback()]
        known = next((each for each in others if each and each.name == wanted.agent), None)
        values = known.model_dump() if known else {"name": wanted.agent, "sandbox": usual.sandbox}
    try:
        return Agent.model_validate(values | ({"model": wanted.model} if wanted.model else {}))
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise RefusedError(f"That agent cannot be tried: {cause}.") from error


def _file(root: Path, given: str) -> tuple[str, str | None]:
    name, sign, path = given.partition("=")
    if not (name and sign):
        raise RefusedError(f'--file takes NAME=PATH, as in AGENTS.md=draft.md, and not "{given}".')
    text = read_text(Path(path).expanduser().absolute(), max_bytes=_MOST_BYTES) if path else None
    return _name_in(root, name), text


def _proposed(store: Store, project: Project, night: str | None) -> Iterator[tuple[str, str]]:
    for proposal in () if night is None else chosen_proposals(store, project, night or None, None):
        yield _name_in(project.root, str(proposal.path)), preview(project.root, proposal)[1]


def _name_in(root: Path, name: str) -> str:
    """Return the project's name for the file, or for the one there that it is a link to."""
    written = Path(os.path.normpath(root / name))
    path = next((each for each in (written.resolve(), written) if root in each.parents), None)
    if path is None or ".git" in path.relative_to(root).parts or path.is_dir():
        raise RefusedError(
            f"{name} is not a file of this project, and a trial can change no other."
        )
    return path.relative_to(root).as_posix()
