"""In each case, | is the cursor."""

import pytest

from tallow.config.load import check_settings
from tallow.config.schema import known_fields, table_of
from tallow.config.source import MAX_BYTES
from tallow.views.advice import editors_words
from tallow.views.editor.settings_help import setting_hover, suggestions


def labels(text):
    return [each.label for each in suggestions(*text.split("|"))]


def accepted(text, label):
    before, after = text.split("|")
    [chosen] = [each for each in suggestions(before, after) if each.label == label]
    left, right = chosen.replaces
    return before[: len(before) - left] + chosen.text + after[right:]


@pytest.mark.parametrize(
    ("text", "label", "result"),
    [
        ("|", "[limits]", "[limits]"),
        ("\ufeff[li|", "[limits]", "\ufeff[limits]"),
        ("[limits]\n  [|] # Who", "[agent.review]", "[limits]\n  [agent.review] # Who"),
        ("[night.m|odle]", "[night.model]", "[night.model]"),
        ("[[pr|]]", "[[prices]]", "[[prices]]"),
        ("[[prices]]\nmodel = 'a'\n[[prices]]\n|", "model", None),
        ("[stories]\nre|", "review", "[stories]\nreview = "),
        ("[stories]\nre|veiw = true", "review", "[stories]\nreview = true"),
        ("night.model.ba|", "backend", "night.model.backend = "),
        ('[stories]\nverify = ["""\n[limits]\n""",\n]\n|', "review", None),
        ("[stories]\nreview = |", "false", "[stories]\nreview = false"),
        ('[agent.review]\nname = "|" # Who', '"codex"', '[agent.review]\nname = "codex" # Who'),
        ("[agent.review]\nsandbox = t|", "true", "[agent.review]\nsandbox = true"),
        ("agent = { name = 'cl|aude' }", '"codex"', 'agent = { name = "codex" }'),
    ],
)
def test_a_suggestion_replaces_what_is_being_typed(text, label, result):
    assert accepted(text, label) == (result or text.replace("|", f"{label} = "))


@pytest.mark.parametrize(
    "text",
    [
        "[limits]\n# max|",
        "[stories]\nreview = true # is = |",
        "[unknown]\n|",
        "[limits]\nmax_tokens_per_story = |",
        '[stories]\nverify = [\n"|',
        "[stories]\nreview = true |",
        "a." * 30_000 + "|",
        "\n" * MAX_BYTES + "[|",
    ],
    ids=lambda text: text[:40],
)
def test_nothing_is_suggested_where_nothing_is_known(text):
    assert labels(text) == []


def test_a_key_that_is_set_in_this_table_is_not_suggested_again():
    found = labels("[agent]\nname = 'codex'\n|\nargs = []\n[agent.review]\nmodel = 'x'")
    assert "model" in found
    assert not {"name", "args", "review"} & set(found)


def test_every_setting_is_suggested_and_explained_and_every_choice_is_valid(tmp_path):
    for name, field in known_fields().items():
        table, _, key = name.rpartition(".")
        assert editors_words(field.description) in setting_hover(f"[{name}"[:-1], f"{name[-1]}]")
        if not table_of(field):
            assert key in labels(f"[{table}]\n|")
            for choice in labels(f"[{table}]\n{key} = |"):
                mistakes = check_settings(tmp_path, f"[{table}]\n{key} = {choice}")
                assert not [each for each in mistakes if "must be" in each.message]


def test_a_hover_gives_the_label_the_choices_and_the_default():
    text = setting_hover("[limits]\nsession_bu", "dget_mode = 'off'")
    assert text.startswith("**Session cap mode**")
    assert text.endswith('One of `"off"`, `"warn"`, `"enforce"`.\n\nDefault: `"warn"`')
    assert setting_hover("[limits]\n", "max_tokens_per_story = 1").endswith("`2_000_000`")


@pytest.mark.parametrize("text", ["# lim|its", "[limits]\n|", "[agent]\nname = 'mo|del'", "no|pe"])
def test_only_a_known_name_has_a_hover(text):
    assert setting_hover(*text.split("|")) is None
