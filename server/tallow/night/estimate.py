"""What each step of a night is likely to cost, and which fit its cap. Calls no model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tallow.budget.usage import Usage
from tallow.config.models import Limits, Settings
from tallow.models.choose import model_settings
from tallow.models.contract import Prompt
from tallow.night.account import Forecaster, upper_bound_tokens
from tallow.night.consolidation import Consolidation
from tallow.night.edits.documents import Documents, find_skill
from tallow.night.replay import likely_prompts
from tallow.night.steps import (
    CONSOLIDATION,
    FINAL_VALIDATION,
    GROUP_PREFIX,
    HELD_OUT_TEST,
    MEMORY_EDITS,
    MINING,
    SKILL_EDITS,
    role_for,
)
from tallow.night.tasks.task import Task, fill_empty_splits, task_sets
from tallow.system.errors import RefusedError

Planned = tuple[str, list[Prompt]]


@dataclass(frozen=True)
class Cost:
    usage: Usage
    weighted: int
    fits: bool


@dataclass(frozen=True)
class StepEstimate:
    name: str
    calls: int
    cached: Cost
    uncached: Cost


def estimate_night(
    root: Path,
    tasks: Sequence[Task],
    documents: Documents,
    settings: Settings,
    cap_tokens: int,
    mining: Sequence[Prompt] = (),
) -> list[StepEstimate]:
    """For tasks that have their splits. It supposes that every edit is kept."""
    steps = [*_main_steps(tasks, documents, settings)]
    if steps and settings.night.multi_skill_fanout:
        steps += _group_steps(root, tasks, documents, settings)
    if mining:
        steps.insert(0, (MINING, [*mining]))
    cached = _costs(steps, settings, cap_tokens, with_cache=True)
    uncached = _costs(steps, settings, cap_tokens, with_cache=False)
    return [
        StepEstimate(name, len(prompts), *costs)
        for (name, prompts), *costs in zip(steps, cached, uncached, strict=True)
    ]


def small_cap_warning(steps: Sequence[StepEstimate], cap_tokens: int) -> str | None:
    """Set when no edit would be tried, even with the provider's cache."""
    edits = [step for step in steps if step.name in (SKILL_EDITS, MEMORY_EDITS)]
    if not edits or any(step.cached.fits for step in edits):
        return None
    needed = sum(step.cached.weighted for step in steps[: steps.index(edits[0]) + 1])
    return (
        f"max_tokens_per_night ({cap_tokens:,}) is unlikely to buy one proposal, which takes about "
        f"{needed:,} weighted tokens. `tallow night --estimate` gives the cost of each step."
    )


def _main_steps(
    tasks: Sequence[Task], documents: Documents, settings: Settings
) -> Iterator[Planned]:
    sets = task_sets(tasks)
    if sets.val:
        work = Consolidation(sets, documents, settings.night)
        yield from _pass_steps(work, settings, edit_memory=settings.night.evolve_memory)
        if sets.test:
            yield HELD_OUT_TEST, likely_prompts(sets.test, documents)


def _group_steps(
    root: Path, tasks: Sequence[Task], documents: Documents, settings: Settings
) -> Iterator[Planned]:
    hinted = [task for task in tasks if task.skill_hint and task.split != "test"]
    for name in sorted({task.skill_hint for task in hinted}):
        try:
            skill = find_skill(root, settings, name)
        except RefusedError:
            continue
        if skill.path.resolve() != documents.skill.path.resolve():
            own = fill_empty_splits(
                [t for t in hinted if t.skill_hint == name], settings.night.seed
            )
            work = Consolidation(task_sets(own), replace(documents, skill=skill), settings.night)
            for step, prompts in _pass_steps(work, settings, edit_memory=False):
                yield f"{GROUP_PREFIX}{name}: {step}", prompts


def _pass_steps(work: Consolidation, settings: Settings, *, edit_memory: bool) -> Iterator[Planned]:
    night = settings.night
    yield CONSOLIDATION, work.likely_measuring()
    if night.evolve_skill:
        yield SKILL_EDITS, work.likely_editing("skill")
        work.training_is_stale = True
    if edit_memory:
        yield MEMORY_EDITS, work.likely_editing("memory")
    is_asked_again = model_settings(settings, "target").backend != "handoff"
    if (night.evolve_skill or edit_memory) and night.gate_mode == "on" and is_asked_again:
        yield f"{FINAL_VALIDATION}, round 1", work.likely_validating()


def _costs(
    steps: Sequence[Planned], settings: Settings, cap_tokens: int, *, with_cache: bool
) -> Iterator[Cost]:
    limits, spent, has_tasks, measured = settings.limits, 0, True, True
    warm: dict[object, set[str]] = defaultdict(set)
    for name, prompts in steps:
        usage, largest_hold = Usage(), 0
        for prompt in prompts:
            model = model_settings(settings, role_for(prompt))
            if model.backend != "mock":
                caches = with_cache and model.backend != "handoff"
                seen = warm[model.backend, model.name] if caches else set()
                usage += Forecaster().expect([prompt], seen)
                largest_hold = max(
                    largest_hold, upper_bound_tokens(prompt, model.max_output_tokens)
                )
        weighted = usage.weighted(limits.cache_read_weight)
        fits = not cap_tokens or _fits(limits, cap_tokens - spent, weighted, largest_hold)
        if name == MINING:
            has_tasks = fits
        if name.endswith(CONSOLIDATION):
            measured = fits
        fits = fits and has_tasks and (measured or name == HELD_OUT_TEST)
        spent += weighted * fits
        yield Cost(usage, weighted, fits)


def _fits(limits: Limits, free_tokens: int, weighted: int, largest_hold: int) -> bool:
    """In strict mode a step's last call must still find room for its hold."""
    if limits.night_budget_mode == "strict":
        return weighted + largest_hold <= free_tokens
    return free_tokens > 0
