import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tallow.config.load import check_settings, load_settings, setting_line
from tallow.config.models import Settings
from tallow.config.source import MAX_BYTES
from tallow.system.errors import InputError
from tallow.system.files import write_atomically
from tallow.system.places import config_dir

AS_SAVED = {
    "plain": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
}


def test_without_files_the_defaults_hold(tmp_path):
    assert load_settings(tmp_path) == Settings()
    assert setting_line(tmp_path, "limits.max_tokens_per_story") == 1


def test_the_project_overrides_the_user_key_by_key(tmp_path):
    write_atomically(
        config_dir() / "config.toml", "[limits]\nmax_dev_attempts = 5\nmax_review_cycles = 6\n"
    )
    (tmp_path / "tallow.toml").write_text("[limits]\nmax_review_cycles = 7\n")
    limits = load_settings(tmp_path).limits
    assert (limits.max_dev_attempts, limits.max_review_cycles) == (5, 7)


@pytest.mark.parametrize(
    ("agent", "backend", "inherits"), [("codex", "openai", True), ("claude", "anthropic", False)]
)
def test_another_agent_or_backend_inherits_no_model_or_key(tmp_path, agent, backend, inherits):
    write_atomically(
        config_dir() / "config.toml",
        'agent = {name = "codex", model = "gpt", sandbox = false}\n'
        'night.model = {backend = "openai", api_key_env = "MINE", timeout_s = 9}\n',
    )
    project = f'agent.name = "{agent}"\nnight.model.backend = "{backend}"\n'
    (tmp_path / "tallow.toml").write_text(project)
    settings = load_settings(tmp_path)
    details = settings.agent.model, settings.night.model.api_key_env
    assert details == (("gpt", "MINE") if inherits else (None, None))
    assert (settings.agent.sandbox, settings.night.model.timeout_s) == (False, 9)


def test_what_was_written_for_the_default_agent_reaches_no_other(tmp_path):
    write_atomically(config_dir() / "config.toml", 'agent = {model = "a", review.model = "b"}')
    (tmp_path / "tallow.toml").write_text('agent.name = "codex"')
    assert load_settings(tmp_path).agent_for("review").model is None


def test_every_mistake_is_reported_in_the_file_that_made_it(tmp_path):
    user, project = config_dir() / "config.toml", tmp_path / "tallow.toml"
    write_atomically(user, "\n[limits]\nmax_dev_attempts = 0\n")
    project.write_text("[limits]\ncolour = 1\n[stories]\nreview = 1\n")
    with pytest.raises(InputError) as raised:
        load_settings(tmp_path)
    places = {(problem.path, problem.line) for problem in raised.value.problems}
    assert places == {(user, 3), (project, 2), (project, 4)}


def test_unsaved_text_stands_in_for_the_file(tmp_path):
    (tmp_path / "tallow.toml").write_text("broken")
    assert check_settings(tmp_path, "") == []
    assert [problem.line for problem in check_settings(tmp_path)] == [1]
    assert setting_line(tmp_path, "limits.max_tokens_per_story") == 1


def test_choices_are_taken_in_any_letter_case_and_other_text_is_kept(tmp_path):
    (tmp_path / "tallow.toml").write_text(
        'limits.session_budget_mode = "ENFORCE"\nagent = {name = "Claude", model = "Opus"}'
    )
    loaded = load_settings(tmp_path)
    assert loaded.limits.session_budget_mode == "enforce"
    assert (loaded.agent.name, loaded.agent.model) == ("claude", "Opus")


@pytest.mark.parametrize("save", AS_SAVED.values(), ids=AS_SAVED)
@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("[limits]\nmax_token_per_story = 1", 2, "Did you mean max_tokens_per_story?"),
        ("[limits]\nMax-Dev-Attempts = 1", 2, "Did you mean max_dev_attempts?"),
        ("\nmax_dev_attempts = 1", 2, "Did you mean max_dev_attempts, under [limits]?"),
        ("[agent]\n\nverfy = []", 3, "Unknown setting agent.verfy. Did you mean verify, under"),
        ("\n[limit]\nx = 1", 2, "Unknown table [limit]. Did you mean the table [limits]?"),
        ("[stories]\nzzz = 1", 2, "[stories] takes: backlog, "),
        ("\n\nlimits . 'max_dev_attempts' = 0", 3, "max_dev_attempts must be 1 or more, not 0."),
        ('["limits"]\n"cache_read_\\u0077eight" = 2', 2, "must be at most 1, not 2."),
        ('stories = {verify = [\n"a",\n], review = "no"}', 3, "must be true or false"),
        ('[stories]\nverify = [\n"a,]", # ,\n\n3,\n]', 5, "Each item of stories.verify must be"),
        ('[stories]\nverify = ["""\nreview = 1\n\\""" """"]\nreview = 1', 5, "stories.review"),
        ("[stories]\nbacklog = '''\n[agent]\n'''\n# review = 1\nreview = 1", 6, "stories.review"),
        ('[stories]\nbacklog = "a\u2028b"\nreview = 1', 3, "stories.review"),
        ('[stories]\nverify = "pytest"', 2, "stories.verify must be a list"),
        ('[stories]\nverify = [" "]', 2, "must be some text"),
        ('[agent]\nargs = ["\\u0000"]', 2, "NUL"),
        ('[limits]\nsession_budget_mode = "x"', 2, 'must be "off", "warn" or "enforce", not "x".'),
        ('\n[agent]\nname = "command"', 2, 'In [agent], name = "command" needs command'),
        ("\n[[limits]]", 2, "limits must be a table"),
        ("[limits]\nmax_tokens_per_story = 2,000", 2, "without commas"),
        ("[agent]\rsandbox = false", 1, "not in CR alone"),
        ("[agent]\nsandbox =\xa0false", 2, "no-break space"),
        ("[agent]\nsandbox = False", 2, "lower case"),
        ("[agent]\nargs = []\nargs = []\n", 3, "already set"),
        ('[agent]\nargs = ["a",\n\n', 2, "not valid TOML"),
        pytest.param("\na = " + "[" * 9000, 2, "nests more than", id="deep array"),
        pytest.param("\na = " + "{a=" * 9000, 2, "nests more than", id="deep table"),
        pytest.param("\n" + "a." * 9000 + "a = 1", 2, "nests more than", id="deep key"),
        pytest.param("#" * (MAX_BYTES + 1), 1, "the limit is 100,000", id="too large"),
    ],
)
def test_a_mistake_is_explained_on_its_line(tmp_path, save, text, line, words):
    (tmp_path / "tallow.toml").write_bytes(save(text).encode())
    [problem] = check_settings(tmp_path)
    assert (problem.path, problem.line) == (tmp_path / "tallow.toml", line)
    assert words in problem.message
    assert check_settings(tmp_path, save(text)) == [problem]


def test_a_broken_link_is_not_taken_for_no_settings(tmp_path):
    (tmp_path / "tallow.toml").symlink_to("gone.toml")
    [problem] = check_settings(tmp_path)
    assert "Cannot read" in problem.message


def test_the_line_of_a_setting(tmp_path):
    (tmp_path / "tallow.toml").write_text(
        "# max_dev_attempts = 1\n[limits]\n\nmax_dev_attempts = 3"
    )
    assert setting_line(tmp_path, "limits.max_dev_attempts") == 4
    assert setting_line(tmp_path, "limits.max_review_cycles") == 1


PIECES = [*"[]{}=,.\n\r\"'\\# 1\0\ud800", '"""', "'''", "limits", "agent", "args", "[agent]\n"]


@settings(deadline=None, database=None, suppress_health_check=list(HealthCheck), max_examples=500)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_half_typed_text_gives_problems_on_lines_that_exist(tmp_path, text):
    for problem in check_settings(tmp_path, text):
        assert 1 <= problem.line <= text.count("\n") + 1


def test_a_point_that_could_mean_thousands_is_refused(tmp_path):
    (tmp_path / "tallow.toml").write_text("limits.max_tokens_per_day = 500.000")
    with pytest.raises(InputError, match="500_000"):
        load_settings(tmp_path)
    (tmp_path / "tallow.toml").write_text(
        "[limits]\nmax_tokens_per_day = 500.0\nmax_usd_per_day = 5.000"
    )
    limits = load_settings(tmp_path).limits
    assert (limits.max_tokens_per_day, limits.max_usd_per_day) == (500, 5)
