"""Carry out the editor's commands in this process, and answer their questions as a person would."""

from dataclasses import replace

from tallow.lsp.cockpit import answer
from tallow.lsp.commands import execute
from tallow.lsp.context import Abilities, Notification
from tallow.lsp.window import Window
from tallow.views.editor.dialogs import Pick


class Person:
    def __init__(self, project):
        self.project, self.window, self.shown = project, Window(), None

    def do(self, action):
        able = Abilities(diffs=True, dialogs=True)
        results = execute(
            action.command, [action.arguments()], self.project.root, able, self.window
        )
        self.results = results
        self.shown = next((each for each in results if not isinstance(each, Notification)), None)
        return self.shown

    @property
    def buttons(self):
        if isinstance(self.shown, Pick):
            return [option.button for option in self.shown.options]
        return self.shown.buttons

    @property
    def titles(self):
        return [button.title for button in self.buttons]

    def click(self, title):
        return self.do(self.buttons[self.titles.index(title)].action)

    def type(self, text):
        return self.do(replace(self.shown.action, **{self.shown.member: text}))

    def rows(self, section):
        sections = answer("tallow/overview", self.project.root, {})["rows"]
        return next((each["children"] for each in sections if each["label"] == section), [])
