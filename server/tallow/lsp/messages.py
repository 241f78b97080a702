"""Notifications in the editor."""

from collections.abc import Callable
from concurrent.futures import Future

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from tallow.views.notices import Action, Notice

_TYPES = {
    "info": types.MessageType.Info,
    "warning": types.MessageType.Warning,
    "error": types.MessageType.Error,
}


def show_notice(server: LanguageServer, notice: Notice, on_click: Callable[[Action], None]) -> None:
    """Returns at once: a question may never be answered."""
    kind, text = _TYPES[notice.severity], without_links(notice.text)
    plain = types.ShowMessageParams(type=kind, message=text)
    if not notice.actions:
        server.window_show_message(plain)
        return

    def act(answer: Future[types.MessageActionItem | None]) -> None:
        if answer.cancelled():
            return
        if answer.exception():  # Helix has no buttons, and refuses the whole message.
            server.window_show_message(plain)
        elif button := answer.result():
            for action in notice.actions:
                if action.title == button.title:
                    on_click(action)

    buttons = [types.MessageActionItem(title=action.title) for action in notice.actions]
    question = types.ShowMessageRequestParams(type=kind, message=text, actions=buttons)
    server.window_show_message_request(question).add_done_callback(act)


def without_links(text: str) -> str:
    """VS Code makes `[label](command:...)` in a message a link, and has no way to escape it."""
    return text.replace("](", "] (")
