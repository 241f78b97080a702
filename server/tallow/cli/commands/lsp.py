"""`tallow lsp`, for the help. The entry point starts the server without loading this package."""

from tallow.system.errors import RefusedError


def lsp() -> None:
    """Serve an editor over stdin and stdout (the Language Server Protocol)."""
    raise RefusedError("Start the language server with exactly `tallow lsp`.")
