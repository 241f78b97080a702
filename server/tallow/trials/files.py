"""Write and remove files in a checkout, without ever following a link out of it."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path, PurePosixPath


def put_file(root: Path, name: str, content: bytes, *, executable: bool = False) -> None:
    """Write a file in place of whatever is there, or stands where its folders must be."""
    path = root / name
    for parent in reversed(PurePosixPath(name).parents[:-1]):
        if (folder := root / parent).is_symlink() or not folder.is_dir():
            remove(folder)
            folder.mkdir()
    earlier = path.lstat().st_mtime if os.path.lexists(path) else 0
    remove(path)
    path.write_bytes(content)
    path.chmod(0o755 if executable else 0o644)
    _mark_as_newer(path, earlier)


def _mark_as_newer(path: Path, earlier: float) -> None:
    """Date a file after its last version. Python's cache misses a change within one second."""
    if path.lstat().st_mtime < earlier + 1:
        os.utime(path, (earlier + 1, earlier + 1), follow_symlinks=False)


def remove(path: Path) -> None:
    """Remove a file, a link or a folder, even one that was made read-only."""
    if path.is_symlink() or not path.is_dir():
        with suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        path.chmod(stat.S_IRWXU)
        for child in path.iterdir():
            remove(child)
        path.rmdir()
