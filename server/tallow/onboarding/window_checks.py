"""What `tallow doctor` says of the caps on a subscription's windows."""

from collections.abc import Iterator

from tallow.agents import profile
from tallow.budget.windows import Login
from tallow.config.models import Settings
from tallow.meter.budget_status import Spender
from tallow.meter.window_caps import lead_login, story_logins, window_caps_in_force
from tallow.meter.window_status import read_window
from tallow.meter.windows import saved_windows
from tallow.onboarding.check import Check
from tallow.runs.windows import refuse_a_cap_on_nothing, refuse_a_full_window, uncapped_agents
from tallow.store.database import Store
from tallow.store.runs import RunKind
from tallow.system.errors import RefusedError
from tallow.system.text import listing

_NAME = "subscription"


def window_checks(settings: Settings) -> Iterator[Check]:
    with Store() as store:
        if not (caps := window_caps_in_force(store, "", settings.limits)):
            return
        try:
            refuse_a_cap_on_nothing(store, RunKind.STORIES, "", settings)
            refuse_a_full_window(store, RunKind.STORIES, settings)
        except RefusedError as error:
            yield Check(_NAME, "warning", f"A run would be refused. {error}")
            return
        lead = lead_login(story_logins(settings))
        has_reported = lead in {Login(w.agent, w.login) for w in saved_windows(store.directory)}
        lines = [
            f"{cap.setting}: {read_window(store, cap, Spender(login=lead), settings.limits)}"
            for cap in caps
        ]
    warnings = uncapped_agents(RunKind.STORIES, settings) + uncapped_agents(RunKind.NIGHT, settings)
    if lead and not has_reported:
        warnings.append(
            f"{profile(lead.agent).title} has reported no subscription's use yet. If it has an API "
            f"key, a run pauses after its first few requests, since it cannot keep to "
            f"{listing([cap.setting for cap in caps])}."
        )
    lines += dict.fromkeys(warnings)
    yield Check(_NAME, "warning" if warnings else "ok", "\n".join(lines))
