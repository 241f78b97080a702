import os
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
import typer

from tallow.cli.app import build_app
from tests.support.project import TALLOW

COMMANDS = typer.main.get_command(build_app()).commands


def test_the_version(project):
    assert project.tallow("--version").stdout == f"tallow {version('tallow')}\n"


def test_without_a_command_every_command_is_listed(project):
    listed = re.findall(r"^\W+(\w+)  ", project.tallow().stdout, re.MULTILINE)
    assert set(listed) >= {
        *("run", "resume", "stop", "status", "runs", "journal"),
        *("backlog", "init", "doctor", "demo", "lsp"),
    }


@pytest.mark.parametrize("name", COMMANDS)
def test_the_manual_has_each_command_with_its_options(name):
    page = (Path(__file__).parents[2] / "docs" / "commands.md").read_text(encoding="utf-8")
    [row] = re.findall(rf"^\| `tallow {name}\b.*", page, re.MULTILINE)
    options = {flag for each in COMMANDS[name].params for flag in each.opts if flag[0] == "-"}
    assert set(re.findall(r"--[\w-]+", row.split("|")[1])) == options - {"--json"}


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["stats"], "status"),
        (["run", "--stroy", "T001"], "--story"),
        (["run", "--max-stories", "0"], "--max-stories"),
        (["run", "--story", "T001", "--epic", "1"], "not both"),
        (["run", "--story", "T01"], "Did you mean T001?"),
        (["status"], "no runs yet"),
        (["journal", "nope"], "no run nope"),
        (["backlog", "gone.md"], "gone.md:1"),
    ],
)
def test_a_refusal_is_exit_2_and_with_json_one_document(project, args, words):
    done = project.tallow(*args, expect=2)
    assert (done.stdout, words in done.stderr) == ("", True)
    assert words in project.json(*args, expect=2)["error"]


def test_bad_settings_are_refused_by_line_before_anything_starts(project):
    project.write("tallow.toml", "[limits]\nmax_tokens_per_story = -1\n")
    [problem] = project.json("run", expect=2)["problems"]
    assert (problem["path"], problem["line"]) == (str(project.root / "tallow.toml"), 2)
    assert project.json("runs") == {"runs": []}


def test_a_failure_is_exit_1(project):
    project.env = os.environ | {"TALLOW_DATA_DIR": str(project.root / "tasks.md")}
    assert "tasks.md" in project.json("runs", expect=1)["error"]


def test_outside_a_repository_the_demo_is_suggested(tmp_path):
    done = subprocess.run([TALLOW, "run"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "tallow demo" in done.stderr) == (2, True)


def test_start_up_loads_none_of_the_core():
    code = "import sys, tallow.cli.app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"tallow.config", "tallow.store", "tallow.runs", "lsprotocol"} & set(loaded)


def test_a_command_loads_only_the_libraries_that_it_uses(project):
    project.env = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}

    def loaded(command):
        return set(re.findall(r"\| +([\w.]+)", project.tallow(command).stderr))

    unused = {"ruamel", "tomlkit", "psutil", "asyncio", "httpx2", "anthropic"}
    assert loaded("run") & {*unused, "tallow.config"} == {"tallow.config"}
    assert not loaded("status") & {*unused, "tallow.config", "markdown_it"}
