"""Why a run is not going, as things stand now, and the buttons that get it going again."""

from tallow.config.models import Settings
from tallow.meter.budget_status import Spender
from tallow.meter.caps import HARD_CAPS
from tallow.meter.readings import reached_hard_cap, read_cap
from tallow.runs.delivery.undelivered import has_only_delivery_left
from tallow.store.database import Store
from tallow.store.runs import Run, State
from tallow.views.advice import editors_words
from tallow.views.buttons import Button, Resume, ShowDetails
from tallow.views.editor.quick_fixes import cap_stops, go_on_button
from tallow.views.run import run_controls

_FITS_IN_A_ROW = 200


def reason_now(store: Store, run: Run, settings: Settings) -> str:
    """Return the run's reason. A cap's has today's figures, since the cap may have changed."""
    reason = run.reason or ""
    cap = next((cap for cap in HARD_CAPS if reason.startswith(f"{cap.setting} is reached")), None)
    if cap is None or run.state is not State.PAUSED:
        return editors_words(reason)
    if reached := reached_hard_cap(store, run.id, settings):
        return f"{reached} Its work is kept."
    budget = read_cap(store, cap, Spender(run.id), settings)
    return f"{cap.setting} has room again: {budget}."


def controls(store: Store, run: Run, settings: Settings) -> list[Button]:
    """Return the button that stops the run or goes on with it, and never one that is futile."""
    if run.state is State.PAUSED and has_only_delivery_left(store, run.id):
        return [Button("Retry push", Resume(run.id))]
    if run.state is State.PAUSED and (stops := cap_stops(store, run, settings)):
        return [go_on_button(stops[-1])]
    return run_controls(run)


def details_buttons(run: Run) -> list[Button]:
    """Return the button to the whole of the run's reason, if a row would cut it short."""
    reason = run.reason or ""
    has_more = run.state is State.FAILED or "\n" in reason or len(reason) > _FITS_IN_A_ROW
    return [Button("Show details", ShowDetails(run.id))] if has_more else []
