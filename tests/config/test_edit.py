import pytest

from tallow.config.edit import write_setting
from tallow.config.load import load_settings
from tallow.system.errors import InputError

NAME = "limits.max_tokens_per_story"
LINE = "max_tokens_per_story = 9_000_000"


@pytest.mark.parametrize(("bom", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "# Größe\n[limits] # a\n  max_tokens_per_story  =  5   # b\n\n[agent]",
            "# Größe\n[limits] # a\n  max_tokens_per_story  =  9_000_000   # b\n\n[agent]",
        ),
        (
            "[limits]\nmax_dev_attempts=3\n\n# Who works\n[agent]\n",
            f"[limits]\nmax_dev_attempts=3\n{LINE}\n\n# Who works\n[agent]\n",
        ),
        ("[limits]\n# Nothing yet\n", f"[limits]\n{LINE}\n# Nothing yet\n"),
        ("[limits]\nmax_dev_attempts=3", f"[limits]\nmax_dev_attempts=3\n{LINE}\n"),
        ("[agent]\nsandbox=true\n", f"[agent]\nsandbox=true\n\n[limits]\n{LINE}\n"),
        ("limits.max_tokens_per_story = 5\n", f"limits.{LINE}\n"),
        ("limits.max_dev_attempts = 3\n", f"limits.max_dev_attempts = 3\nlimits.{LINE}\n"),
        ("limits = { max_tokens_per_story = 5 }\n", f"limits = {{ {LINE} }}\n"),
        ("[limits]\ntypo = 1\n", f"[limits]\ntypo = 1\n{LINE}\n"),
    ],
)
def test_only_the_setting_changes(tmp_path, before, after, bom, line_end):
    path = tmp_path / "tallow.toml"
    path.write_bytes((bom + before.replace("\n", line_end)).encode())
    write_setting(tmp_path, NAME, 9_000_000)
    assert path.read_bytes().decode() == bom + after.replace("\n", line_end)


@pytest.mark.parametrize("before", ["# A comment", "[limits]", "[limits]\n# A comment"])
def test_a_last_line_without_its_end_is_kept_apart(tmp_path, before):
    (tmp_path / "tallow.toml").write_text(before)
    write_setting(tmp_path, NAME, 7)
    assert load_settings(tmp_path).limits.max_tokens_per_story == 7
    assert set(before.splitlines()) < set((tmp_path / "tallow.toml").read_text().splitlines())


def test_a_missing_file_is_created(tmp_path):
    write_setting(tmp_path, NAME, 9_000_000)
    assert (tmp_path / "tallow.toml").read_text() == f"[limits]\n{LINE}\n"


def test_a_link_stays_a_link(tmp_path):
    (tmp_path / "shared.toml").write_text("")
    (tmp_path / "tallow.toml").symlink_to("shared.toml")
    write_setting(tmp_path, NAME, 9_000_000)
    assert LINE in (tmp_path / "shared.toml").read_text()


@pytest.mark.parametrize(
    ("before", "name", "value", "words"),
    [
        ("[limits\n", NAME, 1, "not valid TOML"),
        ("limits = 3\n", NAME, 1, "must be a table"),
        ("", NAME, -1, "must be a whole number"),
        ("", "limits.max_story", 1, "Unknown setting"),
    ],
)
def test_an_edit_that_cannot_be_right_writes_nothing(tmp_path, before, name, value, words):
    (tmp_path / "tallow.toml").write_text(before)
    with pytest.raises(InputError, match=words):
        write_setting(tmp_path, name, value)
    assert (tmp_path / "tallow.toml").read_text() == before
