"""The extension's installer, in Node without VS Code. A tiny wheel stands in for the server."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.vscode import REPOSITORY, WHEELHOUSE

CLIENT = REPOSITORY / "client-vscode"
PYTHON = Path(sys.executable).resolve()
UV = Path(sys.executable).with_name("uv")
DRIVER = """
import { Installation } from "./src/install/install";
const installation = new Installation(process.argv[2], process.argv[3]);
Promise.resolve(installation.isReady || installation.install({ step() {}, log() {} })).then(
  () => console.log(installation.executable),
  (error) => { console.log(error.message); process.exitCode = 1; },
);
"""


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    path = tmp_path_factory.mktemp("driver") / "install.js"
    esbuild = [CLIENT / "node_modules/.bin/esbuild", "--bundle", "--platform=node"]
    subprocess.run([*esbuild, f"--outfile={path}"], input=DRIVER, text=True, cwd=CLIENT, check=True)
    return path


@pytest.fixture
def machine(tmp_path, driver):
    return Machine(tmp_path, driver)


def write_wheel(folder, name, source):
    path, about = folder / f"{name}-1-py3-none-any.whl", f"{name}-1.dist-info"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"{name}.py", source)
        wheel.writestr(f"{about}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{about}/entry_points.txt", f"[console_scripts]\n{name} = {name}:main\n")
        wheel.writestr(f"{about}/RECORD", "")
    return path


class Machine:
    """Has nothing on its PATH until it is given something."""

    def __init__(self, folder, driver):
        self.driver, self.home, self.storage = driver, folder, folder / "Application Support"
        self.programs, self.bundle, self.wheels = folder / "bin", folder / "vsix", folder / "wheels"
        for each in (self.programs, self.bundle, self.wheels):
            each.mkdir()
        self.library = write_wheel(self.wheels, "library", "def main(): pass")
        digest = hashlib.sha256(self.library.read_bytes()).hexdigest()
        (self.bundle / "requirements.txt").write_text(f"library==1 --hash=sha256:{digest}\n")
        self.ship("first")

    def ship(self, version):
        write_wheel(self.bundle, "tallow", f"import library\ndef main(): print({version!r})")

    def provide(self, **programs):
        for name, path in programs.items():
            (self.programs / name).symlink_to(path)

    def provide_python_after(self, statement):
        """A real Python, made to look like another."""
        path = self.programs / "python3"
        path.write_text(f"#!{PYTHON}\nimport sys, json\n{statement}\nexec(sys.argv[-1])\n")
        path.chmod(0o755)

    def start(self):
        env = {"HOME": self.home, "PATH": self.programs, "PIP_NO_INDEX": "1", "UV_OFFLINE": "1"}
        env |= dict.fromkeys(["PIP_FIND_LINKS", "UV_FIND_LINKS"], self.wheels)
        command = [shutil.which("node"), self.driver, self.bundle, self.storage]
        return subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True)

    def install(self, expect=0):
        return finish(self.start(), expect)

    def environments(self):
        return [path for path in self.storage.iterdir() if not path.is_symlink()]


def finish(process, expect=0):
    said = process.communicate(timeout=300)[0].strip()
    assert process.returncode == expect, said
    return said


def version_of(executable):
    return subprocess.check_output([executable], text=True).strip()


@pytest.mark.parametrize(
    ("disguise", "advice"),
    [
        (None, "Python 3.11 or later, and none is on PATH"),
        ("sys.exit('pyenv: no such version')", "and none is on PATH"),
        ("sys.version_info = (3, 9, 6)", "Python 3.11 or later, and only 3.9 is on PATH"),
        ("sys.modules['ensurepip'] = None", "without its venv module"),
    ],
)
def test_a_missing_or_unfit_python_is_explained(machine, disguise, advice):
    if disguise:
        machine.provide_python_after(disguise)
    assert advice in machine.install(expect=1)
    assert machine.environments() == []


def test_pip_says_why_it_failed_and_a_retry_works(machine):
    machine.provide_python_after("sys.version_info = (3, 9, 6)")
    machine.provide(python=PYTHON)
    hidden = machine.library.rename(machine.home / "hidden")
    assert "No matching distribution found for library" in machine.install(expect=1)
    assert machine.environments() == []

    hidden.rename(machine.library)
    assert version_of(machine.install()) == "first"


def test_a_library_that_is_not_the_pinned_one_is_refused(machine):
    machine.provide(python3=PYTHON, uv=UV)
    write_wheel(machine.wheels, "library", "def main(): 'changed'")
    assert "Downloading its libraries failed" in machine.install(expect=1)
    assert machine.environments() == []


def test_windows_that_start_at_once_end_with_one_server(machine):
    machine.provide(python3=PYTHON, uv=UV)
    [executable] = {finish(window) for window in [machine.start() for _ in range(3)]}
    assert version_of(executable) == "first"
    [environment] = machine.environments()
    assert "uv = " in (environment / "pyvenv.cfg").read_text()


def test_an_upgrade_keeps_the_old_server_and_clears_only_abandoned_attempts(machine):
    machine.provide(python3=PYTHON, uv=UV)
    old = machine.install()
    abandoned, under_way = machine.storage / "abc-killed", machine.storage / "abc-recent"
    abandoned.mkdir()
    for path in machine.environments():
        os.utime(path, (0, 0))
    under_way.mkdir()

    machine.ship("second")
    assert (version_of(machine.install()), version_of(old)) == ("second", "first")
    assert (abandoned.exists(), under_way.exists()) == (False, True)


def test_a_run_goes_on_through_an_upgrade_of_the_real_server(machine, project):
    def tallow(executable, *args):
        return json.loads(subprocess.check_output([executable, *args, "--json"], cwd=project.root))

    machine.provide(python3=PYTHON, uv=UV)
    machine.bundle = shutil.copytree(CLIENT / "dist/server", machine.home / "real")
    shutil.copytree(WHEELHOUSE, machine.wheels, dirs_exist_ok=True)
    project.script(develop=[[{"spend": 100, "wait_for": "go"}, {"spend": 5, "shell": "touch a"}]])
    old = machine.install()
    worker = tallow(old, "run", "--detach")["pid"]
    project.wait_for_spend(100)

    with (machine.bundle / "requirements.txt").open("a") as requirements:
        requirements.write("# Another version.\n")
    new = machine.install()
    status = tallow(new, "status")
    assert (new != old, status["state"], status["pid"]) == (True, "running", worker)
    project.release("go")
    assert project.wait_for_state("finished")["usage"]["raw"] == project.billed()["input"] == 115


def test_a_server_whose_python_has_gone_is_installed_again(machine):
    machine.provide(python3=PYTHON, uv=UV)
    python = Path(machine.install()).with_name("python")
    python.unlink()
    python.symlink_to(machine.home / "removed")
    assert version_of(machine.install()) == "first"
