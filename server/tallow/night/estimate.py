"""Estimate what each step of a night will cost, and which steps fit its cap. No model is called."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tallow.budget.usage import Usage
from tallow.config.models import Settings
from tallow.models.choose import model_settings
from tallow.models.contract import Prompt
from tallow.night.account import Forecaster, step_fits, upper_bound_tokens
from tallow.night.consolidation import Consolidation, skill_consolidation
from tallow.night.edits.documents import Documents, find_skill
from tallow.night.replay import likely_prompts
from tallow.night.steps import StepKind, StepName
from tallow.night.tasks.task import Task, task_sets, tasks_by_skill
from tallow.system.errors import RefusedError

Planned = tuple[StepName, list[Prompt]]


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
    """Return each step's estimate, supposing that every edit is kept. The tasks must be split."""
    steps = [(StepName(StepKind.MINING), [*mining])] if mining else []
    steps += _replay_steps(root, tasks, documents, settings)
    cached = _costs(steps, settings, cap_tokens, with_cache=True)
    uncached = _costs(steps, settings, cap_tokens, with_cache=False)
    return [
        StepEstimate(str(name), len(prompts), *costs)
        for (name, prompts), *costs in zip(steps, cached, uncached, strict=True)
    ]


def small_cap_warning(steps: Sequence[StepEstimate], cap_tokens: int) -> str | None:
    """Return a warning if no edit would be tried under the cap, even with the provider's cache."""
    edits = [step for step in steps if step.name in (StepKind.SKILL_EDITS, StepKind.MEMORY_EDITS)]
    if not edits or any(step.cached.fits for step in edits):
        return None
    needed = sum(step.cached.weighted for step in steps[: steps.index(edits[0]) + 1])
    return (
        f"max_tokens_per_night ({cap_tokens:,}) is unlikely to buy one proposal, which takes about "
        f"{needed:,} weighted tokens. `tallow night --estimate` gives the cost of each step."
    )


def _replay_steps(
    root: Path, tasks: Sequence[Task], documents: Documents, settings: Settings
) -> Iterator[Planned]:
    sets, night = task_sets(tasks), settings.night
    if not sets.val:
        return
    yield from _pass_steps(Consolidation(sets, documents, night), settings)
    if sets.test:
        yield StepName(StepKind.HELD_OUT_TEST), likely_prompts(sets.test, documents)
    fans_out = night.multi_skill_fanout and night.gate_mode != "trials"
    for name, own in tasks_by_skill(tasks if fans_out else []).items():
        try:
            skill = find_skill(root, settings, name)
        except RefusedError:
            continue
        if not skill.is_same_file(documents.skill):
            work = skill_consolidation(own, documents, skill, night)
            yield from _pass_steps(work, settings, name)


def _pass_steps(work: Consolidation, settings: Settings, skill: str = "") -> Iterator[Planned]:
    night = settings.night
    edits_memory = night.evolve_memory and not skill
    yield StepName(StepKind.CONSOLIDATION, skill), work.likely_measuring()
    if night.evolve_skill:
        yield StepName(StepKind.SKILL_EDITS, skill), work.likely_editing_skill()
        work.training_is_stale = True
    if edits_memory:
        yield StepName(StepKind.MEMORY_EDITS), work.likely_editing_memory()
    is_asked_again = model_settings(settings, "target").backend != "handoff"
    if (night.evolve_skill or edits_memory) and night.gate_mode == "on" and is_asked_again:
        yield StepName(StepKind.FINAL_VALIDATION, skill, round=1), work.likely_validating()


def _costs(
    steps: Sequence[Planned], settings: Settings, cap_tokens: int, *, with_cache: bool
) -> Iterator[Cost]:
    limits, spent, has_tasks, measured = settings.limits, 0, True, True
    warm: dict[object, set[str]] = defaultdict(set)
    for step, prompts in steps:
        usage, calls = Usage(), []
        for prompt in prompts:
            model = model_settings(settings, prompt.role)
            if model.backend != "mock":
                caches = with_cache and model.backend != "handoff"
                seen = warm[model.backend, model.name] if caches else set()
                likely = Forecaster().expect([prompt], seen)
                hold = upper_bound_tokens(prompt, model.max_output_tokens)
                usage += likely
                calls.append((likely.weighted(limits.cache_read_weight), hold))
        weighted = usage.weighted(limits.cache_read_weight)
        fits = not cap_tokens or step_fits(limits, cap_tokens - spent, calls)
        if step.kind is StepKind.MINING:
            has_tasks = fits
        if step.kind is StepKind.CONSOLIDATION:
            measured = fits
        fits = fits and has_tasks and (measured or step.kind is StepKind.HELD_OUT_TEST)
        spent += weighted * fits
        yield Cost(usage, weighted, fits)
