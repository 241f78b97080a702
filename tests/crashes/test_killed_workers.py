"""`make test` kills each kind of run at a few seeded places. `make soak` kills it everywhere."""

import itertools
import random

import pytest

from tests.support.crash_scenarios import SCENARIOS, SOAK

SEEDED_PLACES = 3
SOAK_KILLS = 500


@pytest.fixture(params=SCENARIOS)
def survives(request, tmp_path):
    """Plays the scenario with a death, and checks the result against an undisturbed run's."""
    scenario, numbers = SCENARIOS[request.param], itertools.count()
    undisturbed = scenario(tmp_path / "undisturbed")
    assert not undisturbed.play()
    status, expected = undisturbed.project.status(), undisturbed.result()

    def play(**death):
        disturbed = scenario(tmp_path / str(next(numbers)))
        killed = disturbed.play(**death)
        assert disturbed.result() == expected, death
        return killed

    play.seconds = status["ended_at"] - status["started_at"]
    play.luck = random.Random(request.param)
    return play


def test_a_killed_run_resumes_to_the_same_result(survives):
    if not SOAK:
        places = survives.luck.sample(range(1, 21), SEEDED_PLACES)
        assert all(survives(die_after=place) for place in places)
        return
    places = next(place for place in itertools.count(1) if not survives(die_after=place)) - 1
    kills = places
    while kills < SOAK_KILLS / len(SCENARIOS):
        kills += survives(die_in_seconds=survives.luck.uniform(0, survives.seconds))
    print(f"\n{kills} kills: one after each of {places} effects, and the rest at random moments")
