"""The requests behind an editor's view, menu, live documents and charts. See docs/lsp.md."""

import asyncio
from pathlib import Path
from typing import Any

from pygls.lsp.server import LanguageServer

REQUESTS = ("tallow/overview", "tallow/menu", "tallow/text", "tallow/spend")


def serve_cockpit(server: LanguageServer, folder: Path | None) -> None:
    def register(method: str) -> None:
        @server.feature(method)
        async def answer(params: Any) -> dict[str, object]:
            return await asyncio.to_thread(_answer, method, folder, params)

    for method in REQUESTS:
        register(method)


def _answer(method: str, folder: Path | None, params: Any) -> dict[str, object]:
    from tallow.lsp.cockpit_answers import answer

    # pygls hands over an object as a named tuple.
    return answer(method, folder, params._asdict() if hasattr(params, "_asdict") else params)
