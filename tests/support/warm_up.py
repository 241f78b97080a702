"""Imported by the process that workers are forked from, to do once what each of them would do."""

import gc
import importlib
from pathlib import Path

import tallow
from tallow.backlog.formats import kinds_by_name

NOT_IN_WORKERS = {"cli", "lsp", "onboarding", "views"}
LIBRARIES = ("pytest", "httpcore2", "wakepy")


def _worker_modules():
    package = Path(tallow.__file__).parent
    for file in sorted(package.glob("*/**/[!_]*.py")):
        parts = file.relative_to(package).with_suffix("").parts
        if parts[0] not in NOT_IN_WORKERS:
            yield ".".join(["tallow", *parts])


for name in (*LIBRARIES, *_worker_modules(), "tests.support.forked_workers"):
    importlib.import_module(name)
# This compiles the patterns of all formats' names.
kinds_by_name(Path("/project/folder/tasks.md"))
# A search for garbage would copy every page that a fork shares with this process.
gc.freeze()
