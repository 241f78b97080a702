"""The entry point. Each client is imported alone, since the other's libraries are slow to load."""

import sys


def main() -> None:
    if sys.argv[1:] in (["lsp"], ["lsp", "--stdio"]):
        from tallow.lsp.server import serve

        serve()
    else:
        from tallow.cli.app import run_cli

        run_cli()


if __name__ == "__main__":
    main()
