"""Refuse to start or resume a run that a dollar cap could not count."""

from collections.abc import Iterator
from typing import NamedTuple

from tallow.agents import NAMES, profile
from tallow.config.agents import Stage
from tallow.config.models import Settings
from tallow.meter.halt import cannot_price, unpriced_stop
from tallow.meter.prices import has_price
from tallow.meter.readings import has_a_dollar_cap
from tallow.models.endpoint import PROVIDERS, provider_of
from tallow.store.database import Store
from tallow.store.runs import RunKind
from tallow.system.errors import RefusedError


class _Choice(NamedTuple):
    setting: str
    """The words for where the model is set."""
    backend: str
    model: str | None
    provider: str = ""


def refuse_unpriced_models(store: Store, kind: RunKind, run_id: str, settings: Settings) -> None:
    if not has_a_dollar_cap(store, run_id, settings.limits):
        return
    for setting, backend, model, provider in _paid_models(kind, settings):
        # Where only the replies can tell, the run starts, and pauses at one that has no price.
        if backend in NAMES and not (agent := profile(backend)).is_users_program:
            model = agent.model_behind(model)
            will_tell = kind != RunKind.NIGHT or agent.names_model_in_answers
            if agent.reports_cost or (not model and will_tell):
                continue
        if not model:
            raise RefusedError(f"A dollar cap needs to know the model's price. Set {setting}.")
        if not has_price(model, provider, settings.prices):
            raise RefusedError(cannot_price(model))
    if stop := unpriced_stop(store, run_id, settings):
        raise RefusedError(stop)


def _paid_models(kind: RunKind, settings: Settings) -> Iterator[_Choice]:
    """Yield each model that the run may call."""
    if kind == RunKind.NIGHT:
        from tallow.models.choose import ROLES, TABLES, model_settings

        for role in ROLES:
            if (model := model_settings(settings, role)).backend != "mock":
                provider = provider_of(model) if model.backend in PROVIDERS else ""
                setting = f"`name` under {TABLES[role]}"
                yield _Choice(setting, str(model.backend), model.name, provider)
        if settings.night.gate_mode != "trials":
            return
    yield _Choice("`model` under [agent]", settings.agent.name, settings.agent.model)
    if kind in (RunKind.TRIAL, RunKind.NIGHT):
        return
    stages: dict[Stage, bool] = {
        "repair": True,
        "review": settings.stories.review,
        "triage": kind == RunKind.SWEEP,
    }
    for stage, is_used in stages.items():
        if is_used:
            agent = settings.agent_for(stage)
            yield _Choice(f"`model` under [agent.{stage}]", agent.name, agent.model)
    if fallback := settings.agent.for_fallback():
        yield _Choice("`model` under [agent.fallback]", fallback.name, fallback.model)
