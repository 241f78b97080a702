"""Give a notice the editor's advice in place of a terminal's, with the buttons that it names."""

from dataclasses import dataclass, replace

from tallow.lsp.context import Abilities
from tallow.views.advice import in_editor
from tallow.views.buttons import ACTIONS, Action, Button
from tallow.views.editor.notices import Notice


@dataclass(frozen=True)
class FromPalette(Action):
    """A command with no argument, as if it were picked in the palette."""

    name: str

    @property
    def is_the_servers(self) -> bool:
        return self.name in ACTIONS


def with_editors_advice(notice: Notice, able: Abilities) -> Notice:
    """Return the notice. Advice stays as it is in an editor that lacks the action for it."""
    text, commands = in_editor(notice.text)
    named = {title: FromPalette(name) for title, name in commands.items()}
    if not (able.cockpit or all(action.is_the_servers for action in named.values())):
        return notice
    offered = {button.action.command for button in notice.buttons}
    more = [Button(title, action) for title, action in named.items() if action.name not in offered]
    return replace(notice, text=text, buttons=[*more, *notice.buttons])
