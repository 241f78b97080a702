"""Real Python environments, with editable installs in the shapes that installers leave."""

import json
import os
import subprocess
import sys

FINDER = """\
import importlib.util, sys
MAPPING = {{"thing": {path!r}}}
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name in MAPPING:
            return importlib.util.spec_from_file_location(name, MAPPING[name] + "/__init__.py")
def install():
    sys.meta_path.append(Finder)
"""


def make_environment(prefix):
    """Make a venv with one package, `runner`, whose `check` script imports the project."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", prefix], check=True)
    (site_of(prefix) / "runner.py").write_text("def main():\n    import thing\n")
    python = prefix / "bin/python"
    start = f"#!/bin/sh\n'''exec' \"{python}\" \"$0\" \"$@\"\n' '''"
    start = start if " " in str(python) else f"#!{python}"
    (prefix / "bin/check").write_text(f"{start}\nimport runner\nrunner.main()\n")
    (prefix / "bin/check").chmod(0o755)
    return prefix


def site_of(prefix):
    return next(prefix.glob("lib/*/site-packages"))


def install(prefix, project_root, shape="pth"):
    """Install the project's `src/thing`."""
    site, source = site_of(prefix), project_root / "src"
    origin = json.dumps({"url": project_root.as_uri(), "dir_info": {}})
    files = {
        "pth": {"__editable__.thing-1.pth": f"{source}\n"},
        "relative": {"thing.pth": os.path.relpath(source, site)},
        "egg-link": {"thing.egg-link": f"{source}\n../", "easy-install.pth": f"{source}\n"},
        "finder": {
            "__editable__.thing-1.pth": "import __editable___thing_1_finder as f; f.install()",
            "__editable___thing_1_finder.py": FINDER.format(path=str(source / "thing")),
        },
        "copy": {"thing/__init__.py": "", "thing-1.dist-info/direct_url.json": origin},
    }[shape]
    for name, text in files.items():
        (site / name).parent.mkdir(exist_ok=True)
        (site / name).write_text(text)


def activate(prefix, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", str(prefix))
    monkeypatch.setenv("PATH", f"{prefix}/bin", prepend=os.pathsep)
