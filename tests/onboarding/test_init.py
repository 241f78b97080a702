import pytest

from tallow.config.load import load_settings
from tallow.config.models import Settings
from tallow.onboarding.init import init_project


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def test_an_empty_project_gets_the_defaults_and_advice(tmp_path):
    result = init_project(tmp_path)
    assert result.created
    assert load_settings(tmp_path) == Settings()
    assert "Write tasks.md" in result.notes[0]
    assert "Set verify" in result.notes[1]


def test_the_found_backlog_is_written_whatever_its_name(tmp_path):
    write(tmp_path, {'specs/"é" {x}/tasks.md': "- [ ] a\n"})
    init_project(tmp_path)
    assert load_settings(tmp_path).stories.backlog == 'specs/"é" {x}/tasks.md'


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ({"Makefile": "all:\ntest: all\n", "go.mod": ""}, ("make test",)),
        ({"Makefile": "test := 1\n", "go.mod": ""}, ("go test ./...",)),
        ({"package.json": '{"scripts": {"test": "jest"}}', "yarn.lock": ""}, ("yarn test",)),
        ({"package.json": r'{"scripts": {"test": "echo \"Error: none\" && exit 1"}}'}, ()),
        ({"pyproject.toml": "[tool.pytest]", "uv.lock": ""}, ("uv run pytest -q",)),
        ({"Cargo.toml": "", "tests/test_a.py": ""}, ("cargo test", "pytest -q")),
    ],
)
def test_verify_commands_are_guessed(tmp_path, files, commands):
    write(tmp_path, files)
    init_project(tmp_path)
    assert load_settings(tmp_path).stories.verify == commands


def test_existing_settings_are_never_overwritten(tmp_path):
    write(tmp_path, {"tallow.toml": "not even toml"})
    result = init_project(tmp_path)
    assert not result.created
    assert result.path.read_text() == "not even toml"
