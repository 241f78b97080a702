"""Keeps docs/lsp.md true."""

import re
from dataclasses import MISSING, fields
from pathlib import Path

import tallow.lsp
from tallow.lsp.cockpit import ANSWERS
from tallow.lsp.server import REQUESTS
from tallow.views.buttons import ACTIONS, Command
from tests.support.lsp_client import lsp_session

PAGE = (Path(__file__).parents[2] / "docs" / "lsp.md").read_text(encoding="utf-8")


def table(heading):
    """The second cell of each row, by the first."""
    section = PAGE.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    return dict(re.findall(r"^\| `(.+?)` \| (.*?) \|", section, re.MULTILINE))


def test_the_page_lists_every_command_and_custom_message():
    source = "".join(path.read_text() for path in Path(tallow.lsp.__file__).parent.glob("*.py"))
    assert table("Commands").keys() == ACTIONS.keys() == set(Command)
    assert table("Requests").keys() == ANSWERS.keys() == set(REQUESTS)
    named = set(re.findall(r'"(tallow/\w+)"', source))
    assert table("Notifications").keys() == named - set(REQUESTS)
    assert [name for name in re.findall(r'"(tallow[A-Z]\w+)"', source) if name not in PAGE] == []


def test_the_page_has_the_members_of_every_argument():
    shapes = ACTIONS | {method: shape for method, (shape, _) in ANSWERS.items()}
    for name, written in (table("Commands") | table("Requests")).items():
        members = {each.name + "?" * (each.default is not MISSING) for each in fields(shapes[name])}
        assert members == set(re.findall(r"\w+\??", written)), name


async def test_the_server_offers_what_the_page_says(project):
    async with lsp_session(project.root) as editor:
        assert set(editor.status._fields) == set(
            re.findall(r"\w+", table("Notifications")["tallow/status"])
        )
    assert set(editor.offered.execute_command_provider.commands) == table("Commands").keys()
    offered = {
        name.removesuffix("_provider").replace("_", "")
        for name in dir(editor.offered)
        if name.endswith("_provider") and getattr(editor.offered, name)
    }
    written = {method.partition("/")[2].lower() for method in table("Standard features")}
    assert offered == written | {"executecommand"}
