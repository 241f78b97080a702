import pytest


@pytest.fixture
def project(project):
    project.env = None
    return project


def caps(project, *args):
    return {cap["limit"]: cap for cap in project.json("budget", *args)["caps"]}


def test_before_any_run_the_caps_and_the_day_are_shown(project):
    shown = caps(project)
    assert shown["max_tokens_per_night"]["budget"] == 400_000
    assert shown["max_tokens_per_day"]["usage"]["raw"] == 0


def test_a_cap_is_raised_for_one_story_or_in_the_settings(project):
    project.configure(limits={"max_tokens_per_story": 50})
    project.tallow("run")
    rows = map(str.split, project.tallow("budget").stdout.splitlines())
    assert ["max_tokens_per_story", "T001", "110", "50", "-60", "110"] in rows

    shown = caps(project, "max_tokens_per_story", "500", "--story", "T001")
    assert shown["max_tokens_per_story"]["headroom"] == 390
    assert "max_tokens_per_story = 50\n" in project.read("tallow.toml")
    assert caps(project, "max_tokens_per_day", "1000")["max_tokens_per_day"]["headroom"] == 890
    assert "max_tokens_per_day = 1" in project.read("tallow.toml")


@pytest.mark.parametrize(
    "args",
    [["max_tokens_per_day"], ["--story", "T001"], ["nope", "5"], ["max_tokens_per_day", "x"]],
)
def test_bad_usage_changes_nothing(project, args):
    before = project.read("tallow.toml")
    project.tallow("budget", *args, expect=2)
    assert project.read("tallow.toml") == before
