"""Read and write files that belong to the user."""

import os
import shutil
import stat
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from tallow.system.errors import InputError, Problem

BOM = "\ufeff"
DRAFTS = ".tallow-draft-*.tmp"


def read_text(path: Path, *, max_bytes: int) -> str:
    """Return the file as UTF-8, with its BOM and line ends, so that an edit can keep them."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError([Problem(path, 1, "This is not a regular file.")])
        if status.st_size > max_bytes:
            message = f"The file has {status.st_size:,} bytes; the limit is {max_bytes:,}."
            raise InputError([Problem(path, 1, message)])
        return path.read_bytes().decode()
    except OSError as error:
        raise InputError([Problem(path, 1, f"Cannot read the file: {error.strerror}.")]) from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError([Problem(path, line, "This is not UTF-8. Save it as UTF-8.")]) from error


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace the file whole or not at all, through any symlink, keeping its permissions."""
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(DRAFTS.replace("*", uuid.uuid4().hex))
    try:
        with draft.open("xb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def line_ending(text: str) -> str:
    """Return the line end that an addition to this text should use."""
    return "\r\n" if "\r\n" in text else "\r" if "\r" in text and "\n" not in text else "\n"


def copy_over(source: Path, target: Path) -> None:
    """Copy a file or a folder, if it exists, over whatever is at the target."""
    if source.is_dir():
        shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
    elif source.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source, target)


@contextmanager
def whole_input(content: bytes) -> Iterator[IO[bytes]]:
    """Yield a file for a program's standard input.

    A pipe would end early if Tallow were killed, and the program would act on what it had so far.
    With no paths `git reset` moves the branch, and with no lines `crontab` empties the table.
    """
    with tempfile.TemporaryFile() if content else Path(os.devnull).open("r+b") as file:
        file.write(content)
        file.seek(0)
        yield file
