import json
import subprocess
import sys

import pytest

from tallow.config.agents import Agents
from tallow.config.limits import Limits
from tallow.config.load import check_settings, load_settings
from tallow.config.models import Settings
from tallow.config.schema import describe_changes, known_fields
from tallow.config.stories import Stories

CAPS = [name for name in Limits.model_fields if name.startswith("max_tokens_")]
UNUSUAL = Settings(
    limits=Limits(max_tokens_per_story=9_000_000, cache_read_weight=1, session_budget_mode="off"),
    stories=Stories(backlog="задачи.md", verify=("pytest -q",), review=False),
    agent=Agents(name="command", command=("agent", "")),
)


@pytest.mark.parametrize("cap", CAPS)
@pytest.mark.parametrize(
    ("written", "tokens"),
    [
        ("0", 0),
        ("0.0", 0),
        ('"0"', 0),
        ("1_500", 1500),
        ("1500.0", 1500),
        ("2e6", 2_000_000),
        ('"1500"', 1500),
        ('"1500.0"', 1500),
    ],
)
def test_a_whole_number_is_taken_however_it_is_written(tmp_path, cap, written, tokens):
    (tmp_path / "tallow.toml").write_text(f"[limits]\n{cap} = {written}\n")
    value = getattr(load_settings(tmp_path).limits, cap)
    assert (value, type(value)) == (tokens, int)


@pytest.mark.parametrize("cap", CAPS)
def test_null_in_json_is_no_limit(cap):
    settings = Settings.model_validate_json(json.dumps({"limits": {cap: None}}))
    assert getattr(settings.limits, cap) == 0


@pytest.mark.parametrize("cap", CAPS)
@pytest.mark.parametrize(
    "written",
    [
        *("-1", '"-1"', "true", "false", "1.5", '"1.5"', "inf", "-inf", "nan", '"nan"', '"sNaN"'),
        *('"inf"', '"lots"', '"2M"', '""', "[1]", "{}", "2026-01-01", '"1e999999999"'),
        pytest.param("0x" + "f" * 5000, id="huge"),
    ],
)
def test_any_other_cap_is_refused_by_name_and_line(tmp_path, cap, written):
    [problem] = check_settings(tmp_path, f"# Caps\n[limits]\n{cap} = {written}\n")
    assert problem.line == 3
    assert problem.message.startswith(f"limits.{cap} must be")


def test_the_default_caps():
    limits = Settings().limits
    assert (limits.max_tokens_per_story, limits.max_tokens_per_session) == (2_000_000, 4_000_000)
    assert (limits.session_budget_mode, limits.session_budget_grace_s) == ("warn", 240)
    assert limits.cache_read_weight == 0.1


def test_every_setting_has_a_label_and_a_description():
    fields = known_fields()
    assert "limits.max_tokens_per_story" in fields
    assert [name for name, field in fields.items() if not (field.title and field.description)] == []


@pytest.mark.parametrize("settings", [Settings(), UNUSUAL])
def test_settings_survive_being_stored(settings):
    restored = Settings.model_validate_json(settings.model_dump_json())
    assert restored == settings
    assert describe_changes(settings, restored) == []


def test_changes_name_the_setting_and_both_values():
    assert describe_changes(Settings(), UNUSUAL) == [
        "limits.max_tokens_per_story: 2,000,000 -> 9,000,000",
        'limits.session_budget_mode: "warn" -> "off"',
        "limits.cache_read_weight: 0.1 -> 1",
        'stories.backlog: not set -> "задачи.md"',
        'stories.verify: [] -> ["pytest -q"]',
        "stories.review: true -> false",
        'agent.name: "claude" -> "command"',
        'agent.command: [] -> ["agent", ""]',
    ]


def test_reading_settings_does_not_load_the_editing_library():
    code = "import sys, tallow.config.load, tallow.config.schema; print('tomlkit' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
