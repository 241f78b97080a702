"""`make test` kills each kind of run at a few seeded places. `make soak` kills it everywhere."""

import itertools
import random
import time

import pytest

from tests.support.crash_scenarios import SCENARIOS, SOAK

SEEDED_PLACES = 3
RANDOM_KILLS = 20


@pytest.fixture(params=SCENARIOS)
def survives(request, tmp_path):
    """Plays the scenario with a death, and checks the result against an undisturbed run's."""
    scenario, numbers = SCENARIOS[request.param], itertools.count()
    undisturbed = scenario(tmp_path / "undisturbed")
    began = time.monotonic()
    assert not undisturbed.play()
    seconds, expected = time.monotonic() - began, undisturbed.result()

    def play(**death):
        disturbed = scenario(tmp_path / str(next(numbers)))
        killed = disturbed.play(**death)
        assert disturbed.result() == expected, death
        return killed

    play.seconds = seconds
    play.luck = random.Random(request.param)
    play.has_death_points = scenario.has_death_points
    return play


def kills_at_each(survives, kind):
    return next(place for place in itertools.count(1) if not survives(**{kind: place})) - 1


def test_a_killed_run_resumes_to_the_same_result(survives):
    if not SOAK:
        places = survives.luck.sample(range(1, 21), SEEDED_PLACES)
        assert all(survives(die_after=place) for place in places)
        assert not survives.has_death_points or survives(die_inside=2)
        return
    effects = kills_at_each(survives, "die_after")
    inside = kills_at_each(survives, "die_inside") if survives.has_death_points else 0
    at_random = 0
    while at_random < RANDOM_KILLS:
        at_random += survives(die_in_seconds=survives.luck.uniform(0, survives.seconds))
    print(f"\nKills: {effects} after an effect, {inside} inside a program, {at_random} at random")
