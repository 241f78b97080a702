"""Python environments: where they are, and which source folders are installed in them."""

import ast
import json
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from tallow.checkouts.trees import ENVIRONMENT_MARKS, real_path
from tallow.system.environment import for_a_program

_PROBE = """\
import sys
del sys.path[0]
import json, site, sysconfig
from os.path import dirname
sites, scripts = site.getsitepackages(), [sysconfig.get_path("scripts"), dirname(sys.executable)]
if site.ENABLE_USER_SITE:
    sites.insert(0, site.getusersitepackages())
    scripts.append(site.getuserbase() + "/bin")
print(json.dumps([sys.executable, sites, scripts, sys.path]))
"""
_PROBE_SECONDS = 60
# The modules are those of setuptools, hatchling, PDM, meson-python and scikit-build-core.
_EDITABLE_FILES = ("*.pth", "*.egg-link", "_*editable*.py", "_*_impl.py")
_QUOTED_PATH = re.compile(r"""'/(?:[^'\\\n]|\\.)*'|"/(?:[^"\\\n]|\\.)*\"""")
# Where a path is too long for a #! line or has a space in it, installers start Python from sh.
_SCRIPT_HEADER = re.compile(
    rb"#!/bin/sh\n'''exec' (?P<quoted>.*(?:python|pypy)[\d.]*[\"']?) .*\n' '''.*\n"
    rb"|#! ?(?P<plain>/.*/(?:python|pypy)[\d.]*)(?: -.*)?\n"
)
_HEADER_BYTES = 4_096


@dataclass(frozen=True)
class PythonEnvironment:
    python: Path
    sites: tuple[Path, ...]
    """The folders of packages whose .pth files it obeys."""
    scripts: tuple[Path, ...]
    search_path: tuple[Path, ...]

    @property
    def prefix(self) -> Path:
        return self.python.parent.parent

    def editable_files(self) -> list[Path]:
        """Return the files by which an editable install can name its source."""
        found = (f for site in self.sites for name in _EDITABLE_FILES for f in site.glob(name))
        return sorted({file for file in found if file.is_file()})

    def editable_sources(self) -> list[Path]:
        """Return the paths outside the environment that its editable installs import."""
        named: list[Path] = []

        def note(path: Path) -> Path:
            named.append(path)
            return path

        for file in self.editable_files():
            with_paths_changed(file, note)
        return [path for path in named if not self.holds(path)]

    def copied_sources(self) -> Iterator[Path]:
        """Yield the folders that were installed as copies, which no later edit reaches."""
        for folder in self.search_path:
            for file in folder.glob("*.dist-info/direct_url.json"):
                with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
                    origin = json.loads(file.read_bytes())
                    if not origin["dir_info"].get("editable"):
                        yield Path(unquote(urlsplit(origin["url"]).path))

    def holds(self, path: Path) -> bool:
        """Return whether the path is a part of it, such as a dependency that pip cloned."""
        own = (*self.sites, *([self.prefix] if is_environment(self.prefix) else []))
        return any(real_path(path).is_relative_to(real_path(folder)) for folder in own)


def is_environment(folder: Path) -> bool:
    return any(os.access(folder / mark, os.F_OK) for mark in ENVIRONMENT_MARKS)


def environment_at(prefix: Path) -> PythonEnvironment:
    """Return the environment in this folder, without running anything."""
    sites = tuple(prefix.glob("lib*/py*/*-packages"))
    return PythonEnvironment(prefix / "bin/python", sites, (prefix / "bin",), sites)


def environments_in(folder: Path) -> list[PythonEnvironment]:
    """Return the environment that this folder is, or those just inside it, as in .tox."""
    candidates = [folder] if is_environment(folder) else [*folder.glob("*"), *folder.glob("envs/*")]
    return [environment_at(path) for path in candidates if is_environment(path)]


def environments_behind(program: Path) -> list[PythonEnvironment]:
    """Return those that a program imports from, if it is a Python or one of its scripts."""
    python = header[0] if (header := script_header(program)) else program
    if not re.fullmatch(r"(python|pypy)[\d.]*", python.name):
        return []
    prefix = python.parent.parent
    # A conda environment, unlike a virtual one, also imports the user's own packages.
    is_virtual = (prefix / "pyvenv.cfg").exists()
    shared = () if is_virtual else (prefix / "local", Path.home() / ".local")
    return [environment_at(folder) for folder in (prefix, *shared)]


def python_on_path(variables: Mapping[str, str]) -> Path | None:
    """Return the first `python` or `python3` on PATH."""
    for folder in filter(os.path.isabs, os.get_exec_path(variables)):
        for name in ("python", "python3"):
            if found := shutil.which(name, path=folder):
                return Path(found)
    return None


def default_environment(variables: Mapping[str, str], cwd: Path) -> PythonEnvironment | None:
    """Return the environment of the Python on PATH. It is asked, since it may be pyenv's shim."""
    if (python := python_on_path(variables)) is None:
        return None
    try:
        said = subprocess.run(
            [python, "-E", "-c", _PROBE],
            cwd=cwd,
            env=for_a_program(variables),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PROBE_SECONDS,
            check=True,
        )
        executable, *folders = json.loads(said.stdout.splitlines()[-1])
    except (OSError, subprocess.SubprocessError, ValueError, IndexError):
        return environment_at(python.parent.parent)
    sites, scripts, search_path = (tuple(map(Path, each)) for each in folders)
    return PythonEnvironment(Path(executable), sites, scripts, search_path)


def with_paths_changed(file: Path, change: Callable[[Path], Path]) -> bytes:
    """Return the content of an editable install's file, with `change` applied to each path."""

    def change_literal(literal: re.Match[str]) -> str:
        with suppress(SyntaxError, ValueError):
            path = Path(ast.literal_eval(literal[0]))
            if (changed := change(path)) != path:
                return ascii(str(changed))
        return literal[0]

    lines = os.fsdecode(file.read_bytes()).splitlines()
    if file.suffix == ".egg-link":
        del lines[1:]  # The second line is relative to the first.
    for number, line in enumerate(lines):
        if file.suffix == ".py" or line.startswith(("import ", "import\t")):
            lines[number] = _QUOTED_PATH.sub(change_literal, line)
        elif line.strip() and not line.startswith("#"):
            lines[number] = str(change(Path(os.path.normpath(file.parent / line.rstrip()))))
    return os.fsencode("".join(f"{line}\n" for line in lines))


def script_header(script: Path) -> tuple[Path, int] | None:
    """Return the Python that a script names by its full path, and the size of those lines."""
    if not os.access(script, os.R_OK) or not script.is_file():
        return None
    with script.open("rb") as file:
        header = _SCRIPT_HEADER.match(file.read(_HEADER_BYTES))
    if header is None:
        return None
    return Path(os.fsdecode(header["plain"] or header["quoted"]).strip("'\"")), header.end()
