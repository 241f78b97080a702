"""Tallow installed as a user would, outside the checkout. This needs a package index."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
PYTHONS = shlex.split(os.environ.get("PYTHONS", "")) or [sys.executable]
# Only pip gets these, since they say where the index is. Tallow runs as the scratch user.
DEVELOPERS_VARIABLES = dict(os.environ)


def pip(python, *args):
    command = [python, "-m", "pip", "--quiet", "--disable-pip-version-check", *args]
    subprocess.run(command, env=DEVELOPERS_VARIABLES, check=True)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    pip(sys.executable, "wheel", "--no-deps", "--wheel-dir", folder, REPOSITORY)
    return next(folder.glob("*.whl"))


@pytest.fixture
def git_url(tmp_path):
    """The address of a repository with the files as they are now, committed or not."""
    folder = tmp_path / "source"
    shutil.copytree(REPOSITORY / "server", folder / "server")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(REPOSITORY / name, folder)
    for command in (["init"], ["add", "."], ["commit", "--message=Release"]):
        subprocess.run(["git", *command], cwd=folder, check=True, capture_output=True)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize("source", ["wheel", "git_url"])
def test_a_clean_install_runs_the_demo(source, python, tmp_path, request):
    environment = tmp_path / "an environment"
    subprocess.run([python, "-m", "venv", environment], check=True)
    # Python compiles the modules that the demo loads, which are a small part of those installed.
    pip(environment / "bin/python", "install", "--no-compile", request.getfixturevalue(source))

    def tallow(*args, cwd):
        command = [environment / "bin/tallow", *args, "--json"]
        return json.loads(subprocess.check_output(command, cwd=cwd, timeout=300))

    demo = tallow("demo", "sample", cwd=tmp_path)
    assert [story["phase"] for story in demo["stories"]] == ["done", "deferred"]
    assert demo["night"]["accepted"]
    assert tallow("usage", cwd=tmp_path / "sample")["usage"]["raw"] > demo["usage"]["raw"]
