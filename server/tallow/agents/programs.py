"""Finding an agent's program as the operating system will."""

import shutil
from pathlib import Path


def is_runnable(program: str, workdir: Path) -> bool:
    return shutil.which(workdir.absolute() / program if "/" in program else program) is not None
