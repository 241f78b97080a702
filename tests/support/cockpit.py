"""A window with the Tallow view, in process and without the protocol."""

from contextlib import closing

from tallow.lsp.cockpit import answer
from tallow.lsp.commands import execute
from tallow.lsp.context import Abilities, Notification
from tallow.lsp.reader import Reader
from tallow.runs.project import find_project
from tallow.views.buttons import Command
from tests.support.forked_workers import forked_workers


class Cockpit:
    def __init__(self, project):
        self.root = project.root

    def open(self):
        """What a window that opens now shows, and the notifications that it gets."""
        with closing(Reader(find_project(self.root))) as reader:
            return reader.view_if_due(), reader.claim_notices() + reader.claim_finish_notices()

    def notices(self):
        return self.open()[1]

    def section(self, label):
        rows = answer("tallow/overview", self.root, {})["rows"]
        return next((row for row in rows if row["label"] == label), {"children": []})

    def waiting(self):
        """The actions of each row that waits, by title."""
        rows = self.section("Waiting for you")["children"]
        return {row["label"]: {each["title"]: each for each in row["actions"]} for row in rows}

    def stories(self, run):
        return answer("tallow/overview", self.root, {"run": run})["rows"]

    def click(self, button):
        """The results of a notice's button or a row's action. A document is given as its text."""
        button = button if isinstance(button, dict) else button.as_json()
        return self.execute(button["command"], **button["argument"])

    def execute(self, command, **argument):
        with forked_workers():
            results = execute(Command(command), [argument], self.root, Abilities(cockpit=True))
        return [*map(self._shown, results)]

    def _shown(self, result):
        if isinstance(result, Notification) and result.method == "tallow/showText":
            return answer("tallow/text", self.root, result.params["address"])["text"]
        return result


def titles(notice):
    return [button.title for button in notice.buttons]
