"""The entry point. It loads one client alone, since the other's libraries are slow to load."""

import gc
import os
import sys

from tallow.system.versions import why_python_is_too_old


def main() -> None:
    if os.name != "posix":
        sys.exit("Tallow needs POSIX processes and locks. On Windows, run it inside WSL.")
    if why_python_is_too_old():
        sys.exit(why_python_is_too_old())
    if sys.argv[1:] in (["lsp"], ["lsp", "--stdio"]):
        from tallow.lsp.start import serve

        serve()
        return
    gc.set_threshold(100_000)  # Loading modules makes many objects, and next to no garbage.
    if sys.argv[1:] == ["statusline"] or sys.argv[1:-1] == ["statusline", "--wrap"]:
        from tallow.hooks.status_line import status_lines

        sys.stdout.buffer.write(status_lines(*sys.argv[3:]))
        return
    from tallow.cli.app import run_cli

    run_cli()


if __name__ == "__main__":
    main()
