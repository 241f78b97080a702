import json

import pytest

from tallow.config.load import load_settings
from tallow.onboarding.init import init_project
from tallow.onboarding.toolchains import likely_setup_commands, likely_verify_commands
from tallow.system.git import Git

PYTEST = ".venv/bin/python -m pytest -q"
LOCKED = 'name = "pytest"'


def package(**scripts):
    return {"package.json": json.dumps({"scripts": scripts})}


@pytest.fixture
def project(tmp_path):
    def make(files):
        Git(tmp_path).run("init")
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return tmp_path

    return make


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ({"Makefile": "all:\ntest: all\n", "go.mod": ""}, ["make test"]),
        ({"Makefile": "test := 1\n", "go.mod": ""}, ["go test ./..."]),
        ({"Makefile": "test:", "setup.py": ""}, [". .venv/bin/activate && make test"]),
        ({"Cargo.toml": "[workspace]", "tests/test_a.py": ""}, ["cargo test --workspace", PYTEST]),
        ({"gradlew": "", "mix.exs": ""}, ["./gradlew test", "mix test"]),
        ({"pom.xml": ""}, ["mvn -q test"]),
        ({"setup.py": ""}, []),
        (package(test="jest") | {"yarn.lock": ""}, ["yarn test"]),
        (package(test="jest") | {"bun.lockb": ""}, ["bun run test"]),
        (package(test='echo "Error: none" && exit 1'), []),
        (package(test="vitest run"), ["npm test"]),
        (package(test="vitest") | {"pnpm-lock.yaml": ""}, ["CI=true pnpm test"]),
        (package(test="react-scripts test"), ["CI=true npm test"]),
        (package(test="jest --watchAll=false"), ["npm test"]),
        (package(**{"test": "jest --watch", "test:ci": "jest"}), ["npm run test:ci"]),
        (package(test="ng test"), []),
        ({"package.json": '{"scripts": [1'}, []),
    ],
)
def test_verify_commands(project, files, commands):
    assert likely_verify_commands(project(files), after_setup=True) == commands


@pytest.mark.parametrize(
    ("files", "last_command"),
    [
        ({"package.json": "{}", "package-lock.json": ""}, "npm ci"),
        ({"package.json": "{}", "package-lock.json": "", ".gitignore": "*-lock*"}, "package-lock"),
        ({"pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile"),
        ({"yarn.lock": "", ".yarnrc.yml": ""}, "yarn install --immutable"),
        ({"Cargo.toml": "", "Cargo.lock": ""}, "cargo fetch --locked"),
        ({"Cargo.toml": ""}, "cargo fetch"),
        ({"uv.lock": ""}, "uv sync --frozen"),
        ({"uv.lock": "", "test_a.py": ""}, "uv pip install --python .venv pytest"),
        (
            {
                "uv.lock": LOCKED,
                "pyproject.toml": 'dependency-groups = {docs = ["sphinx"], ci = ["pytest"]}\n'
                'project.optional-dependencies = {all = ["pytest"], testing = ["freezegun"]}',
            },
            "uv sync --frozen --group ci --extra testing",
        ),
        (
            {"poetry.lock": LOCKED, "pyproject.toml": "tool.poetry.group.qa.dependencies.pytest=1"},
            "poetry install --with qa",
        ),
        (
            {"pyproject.toml": '[project]\noptional-dependencies = {dev = ["pytest"], x = []}'},
            "pip install -e '.[dev]' pytest",
        ),
        (
            {"setup.py": "", "setup.cfg": "[options.extras_require]\nqa =\n  pytest\ndocs = x"},
            "pip install -e '.[qa]' pytest",
        ),
        ({"setup.py": "setup(extras_require={'tests': needs})"}, "-e '.[tests]' pytest"),
        (
            {"requirements.txt": "", "requirements-dev.txt": "pytest", "requirements-doc.txt": ""},
            "pip install -r requirements.txt -r requirements-dev.txt pytest",
        ),
        (
            {"pyproject.toml": '[project]\n[dependency-groups]\n"a; b" = ["pytest"]'},
            "pip install -e . --group 'a; b' pytest",
        ),
    ],
)
def test_setup_commands(project, files, last_command):
    assert likely_setup_commands(project(files))[-1].endswith(last_command)


@pytest.mark.parametrize(
    "files",
    [
        {"Makefile": "test:"},
        {"go.mod": "", "tests/test_a.py": ""},
        {"setup.py": "", "environment.yml": ""},
        {"go.mod": "", ".gitmodules": ""},
    ],
)
def test_a_set_up_is_not_proposed_when_part_of_it_is_unknown(project, files):
    assert likely_setup_commands(project(files)) is None


@pytest.mark.parametrize(
    ("files", "part"),
    [
        ({"tests/test_a.py": ""}, "pytest -q {tests} --junitxml {report}"),
        ({"package.json": '{"devDependencies": {"vitest": "4"}}'}, "npx --no-install vitest run"),
        ({"package.json": '{"devDependencies": {"jest": "30"}}', "yarn.lock": ""}, "yarn jest"),
        ({"package.json": '{"devDependencies": {"mocha": "11"}}'}, None),
    ],
)
def test_init_proposes_a_command_for_trials_where_it_knows_the_runner(project, files, part):
    init_project(root := project(files))
    command = load_settings(root).trials.test
    assert part in command if part else command is None
