import ast
import sqlite3
import sys
import tomllib
from pathlib import Path

import pytest

import tallow.__main__
from tallow.system import versions
from tests.support.lsp_client import lsp_session

REPOSITORY = Path(__file__).parents[2]


def test_an_old_python_is_told_so_by_files_that_it_can_read(monkeypatch):
    for module in (tallow, tallow.__main__, tallow.system, versions):
        ast.parse(Path(module.__file__).read_text(), feature_version=(3, 6))
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    assert project["requires-python"] == ">={}.{}".format(*versions.OLDEST_PYTHON)
    with monkeypatch.context() as old, pytest.raises(SystemExit) as ending:  # noqa: PT012
        old.setattr(sys, "version_info", (3, 9, 6))
        tallow.__main__.main()
    assert ending.value.code == (
        f"Tallow needs Python 3.11 or later, but {sys.executable} is Python 3.9.6."
    )


@pytest.fixture
def sentence(project, monkeypatch):
    with monkeypatch.context() as old:
        old.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
        needs = "Tallow needs a Python with SQLite 3.35 or later"
        yield f"{needs}, but {sys.executable} has SQLite 3.34.1."


@pytest.mark.parametrize("command", ["init", "demo", "usage"])
def test_a_command_names_an_old_sqlite(project, sentence, command):
    done = project.tallow(command, expect=1)
    assert (done.stdout, done.stderr.split()) == ("", sentence.split())


async def test_the_editor_is_told_of_an_old_sqlite(project, sentence):
    async with lsp_session(project.root) as session:
        assert sentence in str(session.status)
        assert [message.text for message in session.messages] == [sentence]


def test_a_python_without_sqlite_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "sqlite3", None)
    assert versions.why_sqlite_is_too_old().endswith("cannot load any SQLite.")
