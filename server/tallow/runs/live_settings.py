"""Apply changed settings to a live run. Only a person does, as an agent can edit tallow.toml."""

import hashlib
from dataclasses import dataclass

from tallow.config.load import load_settings
from tallow.config.models import Settings
from tallow.config.schema import format_value, setting_values
from tallow.meter.caps import CAPS_BY_SETTING, HARD_CAPS, NIGHT_CAP
from tallow.meter.in_force import settings_in_force
from tallow.store import journal, runs
from tallow.store.database import Store
from tallow.store.journal import EventKind
from tallow.store.runs import Run

_OF_STORY_RUNS = ("limits.", "stories.", "agent.", "prompts.", "notify.", "prices")
_OF_NIGHTS = ("limits.night_budget_mode", NIGHT_CAP.dotted_name)
_READ_ONCE = ("limits.cache_read_weight", "limits.stay_awake")
_READ_BY_EACH_SESSION = (
    "limits.session_timeout_min",
    "limits.stall_timeout_min",
    "limits.session_budget_grace_s",
    "limits.max_repeated_failures",
)


@dataclass(frozen=True)
class Change:
    name: str
    old: object
    new: object

    @property
    def can_be_applied(self) -> bool:
        """Return whether a live run reads the setting again. It takes up any other at a resume."""
        return self.name.startswith("limits.") and self.name not in _READ_ONCE

    @property
    def waits_for_a_session(self) -> bool:
        return self.name in _READ_BY_EACH_SESSION

    def __str__(self) -> str:
        name = self.name.removeprefix("limits.")
        if name.startswith(("notify.", "prices")):  # An address may hold a token.
            return f"{name} changed"
        old, new = (
            "no limit" if name in CAPS_BY_SETTING and not value else format_value(value)
            for value in (self.old, self.new)
        )
        return f"{name} from {old} to {new}"


def changes_for(store: Store, run: Run, saved: Settings) -> list[Change]:
    """Return how the saved settings differ from those that the run obeys, where that matters."""
    if saved == (in_force := settings_in_force(store, run.id)):
        return []
    old, new = dict(setting_values(in_force)), dict(setting_values(saved))
    changed = (name for name in old | new if old.get(name) != new.get(name))
    return [Change(name, old.get(name), new.get(name)) for name in changed if _reads(run, name)]


def digest_of(changes: list[Change]) -> str:
    """Return a name for these very changes, so that a click applies only what the person saw."""
    return hashlib.sha256(repr(changes).encode()).hexdigest()[:16]


def apply_changes(store: Store, run: Run, digest: str) -> list[Change]:
    """Apply the changes that can be. Return them all, or none if they are not those of `digest`."""
    saved = load_settings(run.root)
    with store.write():
        if digest_of(changes := changes_for(store, run, saved)) != digest:
            return []
        applied = [each for each in changes if each.can_be_applied]
        for each in applied:
            set_limit(store, run.id, each.name.removeprefix("limits."), each.new)
        if lines := [*map(str, applied)]:
            words = "settings applied", "; ".join(lines)
            journal.append(store, run.id, EventKind.SETTINGS_CHANGED, *words, changes=lines)
    return changes


def set_limit(store: Store, run_id: str, limit: str, value: object) -> None:
    with store.write():
        settings = settings_in_force(store, run_id)
        limits = settings.limits.model_copy(update={limit: value})
        changed = settings.model_copy(update={"limits": limits})
        runs.set_settings(store, run_id, changed.model_dump_json())


def _reads(run: Run, name: str) -> bool:
    if run.has_stories:
        return name.startswith(_OF_STORY_RUNS) and name not in _OF_NIGHTS
    return name in (cap.dotted_name for cap in (*HARD_CAPS, *[NIGHT_CAP] * run.is_night))
