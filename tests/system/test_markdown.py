"""Any text, written into Markdown, renders as that text and as nothing else."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tallow.system.markdown import code_block, inline, quotation, without_closing_keywords
from tests.support.markdown import HOSTILE, assert_inert, shown_text, tokens

PIECES = [*"`*_\\|<>[]()#@!&~-+=:/.1a \n", "```", "fixes ", "1. ", "http://", "    ", "&#64;"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


def letters(text):
    return "".join(text.replace("`", "").split())


def structure(markdown):
    return [token.type for token in tokens(markdown) if token.block]


@given(TEXTS.filter(letters))
def test_a_text_keeps_its_characters_and_cannot_leave_its_place(text):
    for place in (
        lambda text: f"- {inline(text)}",
        lambda text: f"# {inline(text)}",
        lambda text: f"| {inline(text, in_table=True)} |\n| --- |",
        code_block,
    ):
        markdown = f"{place(text)}\n\nend"
        assert structure(markdown) == structure(f"{place('a')}\n\nend")
        assert letters(shown_text(markdown)) == f"{letters(text)}end"
        assert_inert(without_closing_keywords(markdown), closes_nothing=True)
    assert {kind.split("_")[0] for kind in structure(quotation(text))} <= {
        *("blockquote", "paragraph", "inline")
    }
    assert letters(shown_text(quotation(text))) == letters(text)


@pytest.mark.parametrize("line", HOSTILE.splitlines()[:3])
def test_the_judge_objects_to_the_same_text_unescaped(line):
    assert_inert(without_closing_keywords(inline(line)), closes_nothing=True)
    with pytest.raises(AssertionError):
        assert_inert(line)
