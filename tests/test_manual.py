"""The manual's links lead somewhere, and its commands and settings are ones that Tallow takes."""

import re
import shlex
import tomllib
from functools import cache
from pathlib import Path

import click
import pytest

from tallow.cli.commands import COMMANDS, load_command
from tallow.cli.interface import parameters_of
from tallow.config.models import Settings
from tests.support.markdown import tokens

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@cache
def parsed(page):
    return [*tokens(page.read_text(encoding="utf-8"))]


def anchors(page):
    """As GitHub makes them from the headings."""
    lines = re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))
    headings = re.findall(r"(?m)^#+ (.*)", lines)
    return [re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings]


def links(page):
    for token in parsed(page):
        address = token.attrs.get("href") or token.attrs.get("src")
        if address and "://" not in address:
            name, _, anchor = address.partition("#")
            yield (page.parent / name).resolve() if name else page, anchor


def blocks(page, language):
    return [each.content for each in parsed(page) if (each.type, each.info) == ("fence", language)]


def command(name):
    assert name in COMMANDS
    return click.Command(name, params=parameters_of(load_command(name)))


@each_page
def test_each_link_leads_to_a_file_and_one_heading(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchors(target).count(anchor) == 1, f"{target.name}#{anchor}"


def test_the_readme_leads_to_each_page_and_each_picture_is_shown():
    assert {*PAGES[1:]} <= {target for target, _ in links(PAGES[0])}
    assert {*ROOT.glob("docs/images/*")} <= {target for page in PAGES for target, _ in links(page)}


@each_page
def test_each_command_is_one_that_tallow_takes(page):
    for line in "".join(blocks(page, "sh")).splitlines():
        if line.startswith("tallow "):
            _, name, *words = shlex.split(line.partition(" | ")[0], comments=True)
            command(name).make_context(name, words)
    for span in (each.content for each in parsed(page) if each.type == "code_inline"):
        if named := re.match(r"tallow (\w+)", span):
            options = {option for each in command(named[1]).params for option in each.opts}
            assert {*re.findall(r"--[\w-]+", span)} <= options, span


@each_page
def test_each_example_of_settings_is_valid(page):
    for example in map(tomllib.loads, blocks(page, "toml")):
        # Helix's own settings are TOML too.
        if "language-server" not in example:
            Settings.model_validate(example)
