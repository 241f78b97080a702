"""Finding an agent's program as the operating system will."""

import shutil
from pathlib import Path


def is_runnable(program: str, workdir: Path) -> bool:
    return shutil.which(anchored(program, workdir)) is not None


def anchored(program: str, workdir: Path) -> str:
    """A name for the program that holds from any folder."""
    return str(workdir.absolute() / program) if "/" in program else program
