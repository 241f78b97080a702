"""The entry point. Each client is imported alone, since the other's libraries are slow to load."""

import os
import sys


def main() -> None:
    if os.name != "posix":
        sys.exit("Tallow needs POSIX processes and locks. On Windows, run it inside WSL.")
    if sys.argv[1:] in (["lsp"], ["lsp", "--stdio"]):
        from tallow.lsp.start import serve

        serve()
    elif not _show_usage():
        from tallow.cli.app import run_cli

        run_cli()


def _show_usage() -> bool:
    """Loading the whole command line would take longer than the report."""
    if sys.argv[1:2] != ["usage"]:
        return False
    from tallow.cli.usage_report import show_usage_quickly

    return show_usage_quickly(sys.argv[2:])


if __name__ == "__main__":
    main()
