"""Beads' database, which only `bd` can read or change, and Tallow's copy of what it last held.

The copy is in git's own folder. Every work tree finds it there, and reading it runs nothing.
"""

import json
import os
import shutil
import tempfile
import threading
import time
from pathlib import Path

from tallow.backlog.formats import MAX_TRACKER_BYTES
from tallow.system.errors import RefusedError
from tallow.system.files import write_atomically
from tallow.system.guarded import Guarded
from tallow.system.redact import redact
from tallow.system.repositories import git_folder
from tallow.system.text import file_tail, one_line, safe_name

TIMEOUT_SECONDS = 60
HEADER = "tallow-copy"
"""The `_type` of the copy's first line, which says when it was made and where `bd` ran."""

_SIGNS = ("metadata.json", "config.yaml", "redirect", "dolt", "embeddeddolt", "*.db")
# An embedded database takes one process at a time, and an older copy must not replace a newer.
_LOCK = threading.RLock()
# Any command of Beads 1.x may rewrite the export and stage it, at most once a minute. Asking must
# change nothing. Marking must replace an agent's mark in the export, and leave git's index free.
_ASKING = {"BD_EXPORT_AUTO": "false"}
_MARKING = {"BD_EXPORT_INTERVAL": "1ms", "BD_EXPORT_GIT_ADD": "false"}


def copy_path(export: Path) -> Path | None:
    if found := git_folder(export.parent):
        root, common = found
        name = safe_name((export.parent.resolve() / export.name).relative_to(root).as_posix())
        return common / f"tallow-beads-{name}"
    return None


def exists(export: Path) -> bool:
    """Return whether the file is an export. Where `bd` has left no trace, it is all there is."""
    copy = copy_path(export)
    return _has_signs(export) or bool(copy and copy.exists())


def refresh(export: Path) -> None:
    """Copy the database again. `export` is the file in the user's own checkout."""
    if not (copy := copy_path(export)):
        return
    if not _has_signs(export):
        copy.unlink(missing_ok=True)
        return
    folder = export.absolute().parent.parent
    with _LOCK:
        header = json.dumps({"_type": HEADER, "at": time.time(), "folder": str(folder)})
        write_atomically(copy, f"{header}\n".encode() + _bd(folder, _ASKING, "export"))


def set_status(export: Path, id_: str, status: str, reason: str) -> None:
    """Change an issue in the database. `export` may be in any work tree of the project."""
    with _LOCK:
        folder, copy = export.absolute().parent.parent, copy_path(export)
        if copy and copy.exists():
            with copy.open("rb") as file:
                folder = Path(json.loads(file.readline())["folder"])
        if status == "closed":
            _bd(folder, _MARKING, "close", f"--reason={reason or 'Done'}", "--", id_)
        else:
            _bd(folder, _MARKING, "update", f"--status={status}", "--", id_)
        refresh(folder / export.parent.name / export.name)


def _has_signs(export: Path) -> bool:
    return export.parent.name == ".beads" and any(any(export.parent.glob(s)) for s in _SIGNS)


def _bd(folder: Path, variables: dict[str, str], *args: str) -> bytes:
    """Return what `bd` prints. Files take that, since a server that it starts would hold a pipe."""
    if not (program := shutil.which("bd")):
        raise RefusedError(
            f"{folder / '.beads'} has a database, which only `bd` can read and close issues in, "
            "and `bd` is not on PATH. Install Beads."
        )
    with tempfile.TemporaryDirectory() as scratch:
        out, err = Path(scratch, "out"), Path(scratch, "err")
        env = {**os.environ, **variables, "PWD": str(folder)}
        # Everyone's `bd` shares the Dolt server that one starts, and a kill can corrupt its data.
        with Guarded(
            [program, *args], cwd=folder, env=env, stdout=out, stderr=err, may_leave_a_server=True
        ) as process:
            code = process.wait(TIMEOUT_SECONDS)
        if code is None:
            message = f"`bd {args[0]}` gave no answer in {TIMEOUT_SECONDS} s, and was ended."
            raise RefusedError(f"{message} `bd doctor` may say why.")
        if code:
            said = one_line(redact(file_tail(err, 600) or file_tail(out, 600)), 600).rstrip(".")
            raise RefusedError(f"`bd {args[0]}` failed with exit {code}: {said}.")
        if (size := out.stat().st_size) > MAX_TRACKER_BYTES:
            limit = f"the limit is {MAX_TRACKER_BYTES:,}"
            raise RefusedError(f"`bd {args[0]}` gave {size:,} bytes; {limit}.")
        return out.read_bytes()
