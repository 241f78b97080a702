"""From `tallow init` to the morning after, on models of two usual set-ups with real hooks."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.agent_clis import agent_environment
from tests.support.project import COUNTERS, SampleProject
from tests.support.provider import FakeProvider
from tests.support.troubled_night import ANSWER, Planned, backlog_of, phases, script_of

DEV_TOOLS = Path(sys.executable).parent
NODE_TOOLS = Path(__file__).parent / "hooks"
# The request after the one that passes the cap is never answered, so none is lost in flight.
RUNAWAY = ({"shell": "true", "usage": {"input": 60_000}}, {"delay": 600})
SMALL_CAP = {"max_tokens_per_story = 2_000_000": 50_000, "session_budget_grace_s = 60": 0}

PYTHON_FILES = {
    "pyproject.toml": (
        '[project]\nname = "jar"\nversion = "1"\nrequires-python = ">=3.11"\n'
        '[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n'
    ),
    "src/jar/__init__.py": "LIDS = 1\n",
    "check.py": 'import jar\n\nassert jar.LIDS == 1, "A jar has one lid."\n',
    "Makefile": "test:\n\tpython check.py\n",
    ".gitignore": "__pycache__/\n",
    ".pre-commit-config.yaml": """\
repos:
  - repo: local
    hooks:
      - {id: lint, name: lint, entry: ruff check, language: system, types: [python]}
      - {id: format, name: format, entry: ruff format, language: system, types: [python]}
""",
}
PYTHON_STORIES = [
    Planned(
        "Count the lids",
        {"src/jar/__init__.py": "LIDS += 1\n"},
        "A jar has one lid.",
        "sed -i 's/+= 1/+= 0/' src/jar/__init__.py",
    ),
    Planned("Name the jar", {"src/jar/name.py": "NAME  =  'jar'\n"}),
    Planned(
        "Weigh the jar",
        {"src/jar/weight.py": "GRAMS = unweighed\n"},
        "F821",
        "echo 'GRAMS = 1' > src/jar/weight.py",
    ),
    Planned("Label the jar", {"label.txt": "Half\n"}, ANSWER, "echo done >> label.txt", asks=True),
    Planned("Polish the jar", {"polish.txt": "More\n"}, runaway=RUNAWAY),
]

NODE_FILES = {
    "src/jar.mjs": "export let lids = 1;\n",
    "check.mjs": (
        'import { lids } from "./src/jar.mjs";\n'
        'if (lids !== 1) throw Error("A jar has one lid.");\n'
    ),
    ".gitignore": "node_modules/\n",
    ".commitlintrc.json": '{"extends": ["@commitlint/config-conventional"]}',
    ".lintstagedrc": '{"src/*": "prettier --write"}',
    ".husky/pre-commit": "lint-staged\n! git grep --cached --line-number debugger -- src\n",
    ".husky/commit-msg": 'commitlint --edit "$1"\n',
}
NODE_STORIES = [
    Planned(
        "Count the lids",
        {"src/jar.mjs": "lids += 1;\n"},
        "A jar has one lid.",
        "sed -i 's/+= 1/+= 0/' src/jar.mjs",
    ),
    Planned("Name the jar.", {"src/name.mjs": "export const name  =  'jar'\n"}),
    Planned(
        "Weigh the jar",
        {"src/weight.mjs": "debugger;\n"},
        "src/weight.mjs:1:debugger",
        "echo 'export const grams = 1;' > src/weight.mjs",
    ),
    *PYTHON_STORIES[3:],
]


def test_python_with_an_activated_editable_install_and_pre_commit(night):
    project, provider = night("claude", PYTHON_FILES, PYTHON_STORIES)
    project.env |= {"UV_OFFLINE": "1", "UV_PYTHON": sys.executable}
    shell(project, "uv sync && git add uv.lock && git commit -m Lock && pre-commit install")
    venv = project.root / ".venv"
    project.env |= {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{project.env['PATH']}"}

    run_to_the_end(project, provider)

    assert project.read("src/jar/name.py") == 'NAME = "jar"\n'
    imported = shell(project, "python -c 'import jar; print(jar.__file__)'")
    assert imported == f"{project.root}/src/jar/__init__.py\n"
    check_each_commit(project, "PYTHONPATH=src python -B check.py && pre-commit run --all-files")


def test_node_with_husky_commitlint_and_lint_staged(night):
    names = json.loads((NODE_TOOLS / "package.json").read_text())["dependencies"]
    manifest = {
        "scripts": {"test": "node check.mjs", "prepare": "husky"},
        "devDependencies": {name: f"file:{NODE_TOOLS}/node_modules/{name}" for name in names},
    }
    files = NODE_FILES | {"package.json": json.dumps(manifest)}
    project, provider = night("codex", files, NODE_STORIES)
    # npm records a link by its relative path, which would lead nowhere from a worktree.
    project.commit({".gitignore": "node_modules/\npackage-lock.json\n"}, "chore: unlock")
    project.env |= {"npm_config_offline": "true"}
    shell(project, "npm install")

    run_to_the_end(project, provider)

    assert project.read("src/name.mjs") == 'export const name = "jar";\n'
    assert "feat: name the jar" in project.subjects()
    shell(project, "npx commitlint --from start")
    check_each_commit(
        project, f"node check.mjs && '{NODE_TOOLS}/node_modules/.bin/prettier' -c src"
    )


@pytest.fixture
def night(tmp_path, scratch_user):
    project = SampleProject(tmp_path)
    with FakeProvider({}, tmp_path / "billing.jsonl") as provider:

        def prepare(agent, files, stories):
            provider.script = script_of(stories)
            (project.root / "tallow.toml").unlink()
            memory = "CLAUDE.md" if agent == "claude" else "AGENTS.md"
            project.commit(files | {"tasks.md": backlog_of(stories), memory: "Be brief.\n"})
            project.env = agent_environment(agent, scratch_user, provider.url)
            project.env["PATH"] += f":{DEV_TOOLS}"
            project.env["TALLOW_DATA_DIR"] = os.environ["TALLOW_DATA_DIR"]
            return project, provider

        yield prepare
        project.tallow("stop", expect=None)


def run_to_the_end(project, provider):
    project.git("tag", "start")
    project.tallow("init")
    settings = project.read("tallow.toml")
    for line, value in SMALL_CAP.items():
        settings = settings.replace(line, f"{line.split()[0]} = {value}")
    project.write("tallow.toml", settings)
    levels = {check["name"]: check["level"] for check in project.json("doctor")["checks"]}
    assert [levels[name] for name in ("set-up", "verify", "hooks")] == ["ok"] * 3

    status = project.json("run", expect=3)
    assert phases(status) == ["done", "done", "done", "escalated", "deferred"]
    status = project.json("answer", ANSWER, expect=4)
    assert phases(status) == ["done", "done", "done", "done", "deferred"]

    assert project.read("label.txt") == "Half\ndone\n"
    assert not (project.root / "polish.txt").exists()
    sessions = project.events("session-end")
    assert [each["story"] for each in sessions if each["stage"] == "repair"] == [
        "T001",
        "T003",
        "T004",
    ]
    assert len(project.git("worktree", "list").splitlines()) == 1
    assert {counter: status["usage"][counter] for counter in COUNTERS} == provider.total()


def check_each_commit(project, command):
    shell(project, "git clone . ../clone")
    for commit in project.git("rev-list", "start..").split():
        shell(project, f"cd ../clone && git checkout {commit} && {command}")


def shell(project, command):
    done = subprocess.run(
        command, shell=True, cwd=project.root, env=project.env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
