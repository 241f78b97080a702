"""Check, without running anything, that a night could hold trials."""

from pathlib import Path

from tallow.config.models import Settings
from tallow.config.trials import EXAMPLE_TEST
from tallow.sessions.run import why_unavailable


def why_no_trials(root: Path, settings: Settings) -> str | None:
    if not settings.trials.test:
        return (
            'night.gate_mode = "trials" needs trials.test, a command that runs test files and '
            f'writes JUnit XML. Under [trials], write for example: test = "{EXAMPLE_TEST}"'
        )
    if settings.limits.night_budget_mode == "strict" and not settings.trials.max_tokens_per_trial:
        return (
            'With trials.max_tokens_per_trial = 0 nothing bounds a trial, so "strict" could not '
            'keep its promise. Set it, or use night_budget_mode = "step".'
        )
    return why_unavailable(settings.agent_for("develop"), root)
