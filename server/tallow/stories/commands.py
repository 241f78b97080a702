"""The commands that messages about a story name, quoted so that they can be pasted."""

import shlex


def restore_command(key: str, run_id: str | None = None, *flags: str) -> str:
    options = ["--run", run_id, *flags] if run_id else flags
    words = [*options, "--", key] if key.startswith("-") else [key, *options]
    return shlex.join(["tallow", "restore", *words])
