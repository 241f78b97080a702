"""The order of the status bar's parts, whose end an editor may cut off."""

import pytest

from tallow.store.runs import State
from tallow.views.editor.status_bar import StatusBar


@pytest.mark.parametrize(
    ("state", "severity", "warns", "text"),
    [
        (State.FINISHED, "info", False, "Tallow finished: 140k · today 6k / 5k"),
        (State.FINISHED, "info", True, "Tallow: today 6k / 5k · finished: 140k"),
        (State.FINISHED, "warning", True, "Tallow: today 6k / 5k · finished: 140k"),
        (State.STOPPED, "info", True, "Tallow: today 6k / 5k · stopped: 140k"),
        (State.PAUSED, "warning", True, "Tallow paused: 140k · today 6k / 5k"),
    ],
)
def test_a_runs_state_stays_beside_its_own_figures(state, severity, warns, text):
    bar = StatusBar(f"Tallow {state}: 140k", "", severity, state)
    assert bar.plus("today 6k / 5k", [], warns=warns).text == text
