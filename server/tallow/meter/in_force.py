"""The settings that a run obeys. They come from the store, which an agent's edits never reach."""

from functools import lru_cache

from tallow.config.models import Settings
from tallow.store import runs
from tallow.store.database import Store


def settings_in_force(store: Store, run_id: str) -> Settings:
    return _parse(runs.get(store, run_id).settings_json)


@lru_cache(maxsize=16)
def _parse(settings_json: str) -> Settings:
    return Settings.model_validate_json(settings_json)
