"""Keeps docs/lsp.md true."""

import re
from pathlib import Path

import pytest

import tallow.lsp
from tallow.lsp import cockpit_answers, handlers
from tallow.lsp.cockpit import REQUESTS
from tallow.lsp.start import COMMANDS
from tallow.runs.project import find_project
from tallow.store.database import Store
from tests.support.lsp_client import lsp_session

PAGE = (Path(__file__).parents[2] / "docs" / "lsp.md").read_text(encoding="utf-8")


def table(heading):
    """The second cell of each row, by the first."""
    section = PAGE.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    return dict(re.findall(r"^\| `(.+?)` \| (.*?) \|", section, re.MULTILINE))


def test_the_page_lists_every_command_and_custom_message():
    source = "".join(path.read_text() for path in Path(tallow.lsp.__file__).parent.glob("*.py"))
    assert table("Commands").keys() == handlers.HANDLERS.keys() == set(COMMANDS)
    assert table("Requests").keys() == set(REQUESTS)
    named = set(re.findall(r'"(tallow/\w+)"', source))
    assert table("Notifications").keys() == named - set(REQUESTS)
    assert [name for name in re.findall(r'"(tallow[A-Z]\w+)"', source) if name not in PAGE] == []


def test_the_page_has_the_members_of_every_argument(project, monkeypatch):
    class ParsedError(Exception):
        pass

    def report_the_shape(shape, given):
        fields = shape.model_fields.items()
        raise ParsedError({name if field.is_required() else f"{name}?" for name, field in fields})

    for module in (handlers, cockpit_answers):
        monkeypatch.setattr(module, "parse_argument", report_the_shape)
    found = find_project(project.root)
    with Store() as store:
        for name, written in (table("Commands") | table("Requests")).items():
            with pytest.raises(ParsedError) as parsed:  # noqa: PT012
                if name in REQUESTS:
                    cockpit_answers.answer(name, project.root, {})
                else:
                    handlers.HANDLERS[name](store, found, [{"any": "thing"}])
            assert parsed.value.args[0] == set(re.findall(r"\w+\??", written)), name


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
