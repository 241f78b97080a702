"""Notifications in the editor."""

from collections.abc import Callable
from concurrent.futures import Future

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from tallow.views.buttons import Action
from tallow.views.editor.notices import Notice

_TYPES = {
    "info": types.MessageType.Info,
    "warning": types.MessageType.Warning,
    "error": types.MessageType.Error,
}


def show_notice(server: LanguageServer, notice: Notice, on_click: Callable[[Action], None]) -> None:
    """Returns at once: a question may never be answered."""
    kind, text = _TYPES[notice.severity], without_links(notice.text)
    plain = types.ShowMessageParams(type=kind, message=text)
    if not notice.buttons:
        server.window_show_message(plain)
        return

    def act(answer: Future[types.MessageActionItem | None]) -> None:
        if answer.cancelled():
            return
        if answer.exception():  # Helix has no buttons, and refuses the whole message.
            server.window_show_message(plain)
        elif (clicked := answer.result()) and clicked.title in actions:
            on_click(actions[clicked.title])

    # The protocol names the clicked button by its title.
    actions = {button.title: button.action for button in notice.buttons}
    buttons = [types.MessageActionItem(title=title) for title in actions]
    question = types.ShowMessageRequestParams(type=kind, message=text, actions=buttons)
    server.window_show_message_request(question).add_done_callback(act)


def without_links(text: str) -> str:
    """VS Code makes `[label](command:...)` in a message a link, and has no way to escape it."""
    return text.replace("](", "] (")
