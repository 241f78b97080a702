import pytest

from tests.pinned.scripts import HOLD, WORK, spend, use_small_world
from tests.support.night_world import NightWorld

WARNING = {
    "story": {"max_tokens_per_story": 500},
    "session": {"max_tokens_per_session": 500},
}
ENDING = {
    "story_enforced": WARNING["story"] | {"story_budget_mode": "enforce"},
    "session_enforced": WARNING["session"] | {"session_budget_mode": "enforce"},
    "run": {"max_tokens_per_run": 500},
    "day": {"max_tokens_per_day": 500},
    "run_dollars": {"max_usd_per_run": 0.5},
    "day_dollars": {"max_usd_per_day": 0.5},
}
NIGHT = {
    "step": {"max_tokens_per_night": 300},
    "strict": {"max_tokens_per_night": 300, "night_budget_mode": "strict"},
    "run": {"max_tokens_per_run": 300},
}


@pytest.mark.parametrize("cap", WARNING | ENDING)
def test_cap(pin, project, cap):
    limits = (WARNING | ENDING)[cap] | {"session_budget_grace_s": 0}
    project.configure(limits=limits, stories={"review": False}, agent={"model": "pinned"})
    # An agent that is to be ended waits for it, so that it never gets to finish first.
    first = [WORK, spend(1000), *([HOLD] if cap in ENDING else [])]
    project.script(develop=[first, [WORK, spend(10)]])
    pin.tallow("run", "status --json")
    pin.both("budget")
    if cap not in WARNING:
        pin.tallow("resume", "resume --budget 5000")
    if cap.endswith("dollars"):
        project.configure(limits=dict.fromkeys(ENDING[cap], 5))
        pin.tallow("resume")
    pin.tallow("journal --json")
    pin.files(pin.data, "**/ATTENTION")
    pin.store()
    pin.compare()


@pytest.mark.parametrize("cap", NIGHT)
def test_night_cap(pin, project, cap):
    with NightWorld() as world:
        use_small_world(pin, world)
        project.configure(limits=NIGHT[cap])
        pin.tallow("night --estimate", "night", "status --json", "budget")
        pin.files(pin.data, "**/report.json", "**/report.md", "**/ATTENTION")
        pin.tallow("resume --budget 900000", "journal --json")
    pin.files(pin.data, "**/report.md")
    pin.store("journal", "latches", "nights", "proposals", "raised_caps", "runs", "totals")
    pin.compare()


def test_caps_are_set_and_refused(pin, project):
    for name in ("story", "session", "night", "run", "day"):
        pin.tallow(f"budget max_tokens_per_{name} 5000")
    pin.tallow("budget max_usd_per_run 5", "budget max_tokens_per_run", "budget --json")
    pin.files(project.root, "tallow.toml")
    project.configure(limits={"max_usd_per_run": 1})
    pin.both("run")
    project.configure(agent={"model": "unpriced"})
    pin.tallow("run")
    pin.compare()
