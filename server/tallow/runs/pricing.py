"""Refuse to start or resume a run that a dollar cap has stopped, or could not count."""

from collections.abc import Iterator

from tallow.config.models import Settings, Stage
from tallow.meter.caps import DOLLAR_CAPS
from tallow.meter.halt import cannot_price, dollar_stop
from tallow.meter.prices import rates_for
from tallow.store.database import Store
from tallow.store.runs import RunKind
from tallow.system.errors import RefusedError


def refuse_past_a_dollar_cap(
    store: Store, kind: RunKind, run_id: str | None, settings: Settings
) -> None:
    if not any(cap.amount(settings.limits) for cap in DOLLAR_CAPS):
        return
    for setting, model in _paid_models(kind, settings):
        if model is None:
            raise RefusedError(f"A dollar cap needs to know the model's price. Set {setting}.")
        if not rates_for(model, settings.prices):
            raise RefusedError(cannot_price(model))
    if stop := dollar_stop(store, run_id, settings):
        raise RefusedError(stop)


def _paid_models(kind: RunKind, settings: Settings) -> Iterator[tuple[str, str | None]]:
    """Yield each model that the run may call, after the words for where it is set."""
    if kind == RunKind.NIGHT:
        from tallow.models.choose import ROLES, TABLES, model_settings

        for role in ROLES:
            if (model := model_settings(settings, role)).backend != "mock":
                yield f"`name` under {TABLES[role]}", model.name
        return
    yield "`model` under [agent]", settings.agent.model
    stages: dict[Stage, bool] = {
        "repair": True,
        "review": settings.stories.review,
        "triage": kind == RunKind.SWEEP,
    }
    for stage, is_used in stages.items():
        if is_used:
            yield f"`model` under [agent.{stage}]", settings.agent_for(stage).model
    if fallback := settings.agent.for_fallback():
        yield "`model` under [agent.fallback]", fallback.model
