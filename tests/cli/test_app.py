import os
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import click
import pytest

from tallow.cli.commands import COMMANDS, load_command
from tallow.cli.interface import parameters_of
from tests.support.project import TALLOW, call_cli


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
    declared = parameters_of(load_command(name))
    options = {each.opts[0] for each in declared if isinstance(each, click.Option)}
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


@pytest.mark.parametrize(
    ("name", "words", "values"),
    [
        ("run", "--story -x --epic=--", {"story": "-x", "epic": "--"}),
        ("run", "--max-stories x --max-stories 1_0.0", {"max_stories": 10}),
        ("budget", "cap --story T1 5", {"limit": "cap", "amount": "5", "story": "T1"}),
        ("answer", "--detach -- --json", {"text": "--json", "detach": True}),
        ("adopt", "--skill a --skill=b", {"skill": ("a", "b")}),
        (
            "harvest",
            "--output - --lookback-hours 1e3",
            {"output": Path("-"), "lookback_hours": 1e3},
        ),
    ],
)
def test_words_are_read_as_the_first_release_read_them(name, words, values):
    command = click.Command(name, params=parameters_of(load_command(name)))
    assert command.make_context(name, words.split()).params.items() >= values.items()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run --dry", "No such option '--dry'. "),
        ("run --detach=true", "Option '--detach' does not take a value."),
        ("answer -5", "No such option '-5'"),
        ("answer", "Missing argument 'text'."),
        ("--json runs", "No such option '--json'"),
        ("--", "Missing command."),
        ("harvest --lookback-hours x", "Invalid value for '--lookback-hours'"),
    ],
)
def test_a_mistake_in_the_words_is_named(tmp_path, words, message):
    done = call_cli(words.split(), tmp_path)
    assert (done.returncode, message in done.stderr) == (2, True)


def test_a_reader_that_has_gone_is_no_error_to_print():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([TALLOW, "--help"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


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
    assert not {"tallow.config", "tallow.store", "tallow.runs", "lsprotocol", "rich"} & set(loaded)


def test_a_command_loads_only_the_libraries_that_it_uses(project):
    project.env = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}

    def loaded(*words):
        return set(re.findall(r"\| +([\w.]+)", project.tallow(*words).stderr))

    unused = {"ruamel", "tomlkit", "psutil", "asyncio", "httpx2", "anthropic"}
    assert loaded("run") & {*unused, "tallow.config"} == {"tallow.config"}
    assert not loaded("status") & {*unused, "tallow.config", "markdown_it"}
    assert not loaded("usage", "--json") & {*unused, "tallow.config", "rich"}
