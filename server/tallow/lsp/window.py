"""What a command may know of the editor's window: its unsaved files, and a search for tasks."""

import asyncio
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event, Lock

from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from tallow.lsp.context import Abilities, Result
from tallow.lsp.wire import real_path
from tallow.system.text import listing
from tallow.views.buttons import Button
from tallow.views.editor.dialogs import Confirm
from tallow.views.editor.notices import Notice


@dataclass(frozen=True)
class Search:
    """The window's one search for trial tasks, which may take many minutes."""

    under_way: Lock = field(default_factory=Lock)
    stop: Event = field(default_factory=Event)


@dataclass(frozen=True)
class Window:
    unsaved: Mapping[Path, str] = field(default_factory=dict)
    """The URI of each file that the editor says has unsaved edits, by real path."""
    texts: Mapping[Path, str] = field(default_factory=dict)
    """From an editor that does not say so, the text of each open file."""
    seen_saved: dict[Path, str] = field(default_factory=dict)
    """Of those files, the last text that matched the saved one. It outlasts the command."""
    tell: Callable[[Result], object] = lambda result: None
    """Shows a result before the command has ended."""
    search: Search = field(default_factory=Search)

    def save_first(
        self, paths: Iterable[Path], then: Button, once_saved: Collection[str] = ()
    ) -> Result | None:
        """Return what to ask if one of the files has unsaved edits, which a write would clash with.

        An open text in `once_saved` or `seen_saved` has no edits: it has yet to be read again.
        """
        real = [path.resolve() for path in paths]
        if unsaved := [path for path in real if path in self.unsaved]:
            names = listing([path.name for path in unsaved], 3)
            button = Button(f"Save and {then.title}", then.action)
            uris = [self.unsaved[path] for path in unsaved]
            why = "Tallow works on the file as it is saved."
            return Confirm(f"Save your edits to {names} first?", [why], [button], uris)
        if differing := [path.name for path in real if self._differs(path, once_saved)]:
            text = f"The editor's {listing(differing, 3)} differs from the file. Save or reload it."
            return Notice(text, "warning", [Button("Try again", then.action)])
        return None

    def _differs(self, path: Path, once_saved: Collection[str]) -> bool:
        if path not in self.texts:
            return False
        text, saved = self.texts[path], path.read_text("utf-8", "replace") if path.is_file() else ""
        if _words(text) == _words(saved):
            self.seen_saved[path] = text
        return text != self.seen_saved.get(path) and _words(text) not in map(_words, once_saved)


async def open_files(
    server: LanguageServer, able: Abilities
) -> tuple[dict[Path, str], dict[Path, str]]:
    """Return a window's `unsaved` and `texts`."""
    if able.dialogs:
        with suppress(JsonRpcException):
            uris = await asyncio.wrap_future(server.protocol.send_request("tallow/unsaved", {}))
            return {path: uri for uri in uris if (path := real_path(uri))}, {}
    opened = server.workspace.text_documents.values()
    return {}, {path: each.source for each in opened if (path := real_path(each.uri))}


def _words(text: str) -> list[str]:
    """Editors drop a byte-order mark, and change line ends and the last line's end."""
    return text.removeprefix("\ufeff").split()
