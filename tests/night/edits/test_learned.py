import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tallow.night.edits.learned import (
    END,
    START,
    BrokenBlockError,
    Edit,
    apply_edits,
    find_block,
    revert,
    rules_of,
    split_at_block,
)


def block(body):
    return f"{START}\n{body}{END}\n"


def add(text, *rules):
    return apply_edits(text, [Edit("add", rule) for rule in rules]).text


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_only_the_edited_rules_change(newline):
    def file(body):
        return f"\ufeff# A\n\n\n\n{block(body)}\n\n\nBelow".replace("\n", newline)

    edits = [
        Edit("replace", "--force is banned\nEven in CI", anchor="OLD  rule"),
        Edit("delete", anchor="stale"),
        Edit("add", "- Last"),
    ]
    before = file("Mine\n- old rule\n- stale\n  too\n\n* Kept\n  whole  \n\nNote\n")
    after = file("Mine\n- --force is banned\n  Even in CI\n\n* Kept\n  whole  \n- Last\n\nNote\n")
    assert apply_edits(before, edits).text == after
    assert rules_of(after) == ["--force is banned\nEven in CI", "Kept\nwhole", "Last"]


def test_edits_that_change_nothing_are_unmatched():
    text = block("- One\n")
    edits = [
        Edit("add", " one "),
        Edit("add", " "),
        Edit("replace", "x"),
        Edit("replace", "", anchor="one"),
        Edit("delete"),
        Edit("delete", anchor="two"),
        Edit("rewrite", "x", anchor="one"),
    ]
    result = apply_edits(text, edits)
    assert (result.text, result.applied, result.unmatched) == (text, [], edits)


def test_an_anchor_takes_every_rule_that_holds_it():
    text = block("- tabs a\n- b\n- tabs c\n")
    assert rules_of(apply_edits(text, [Edit("replace", "x", "tabs")]).text) == ["x", "b"]
    assert rules_of(apply_edits(text, [Edit("delete", "tabs")]).text) == ["b"]


def test_rules_over_the_limit_may_shrink_but_not_grow():
    grow, shrink = Edit("add", "more"), Edit("replace", "shorter", "long")
    result = apply_edits(block("- a long rule\n"), [grow, shrink], max_chars=5)
    assert (result.oversize, result.applied) == ([grow], [shrink])


def test_a_skillopt_sleep_block_is_taken_over_in_place():
    old = block("_Kept by SkillOpt-Sleep._\n- One\n").replace("TALLOW", "SKILLOPT-SLEEP")
    text = add(f"Above\n{old}Below\n", "Two")
    assert text.startswith(f"Above\n{START}\n")
    assert text.endswith(f"- One\n- Two\n{END}\nBelow\n")
    assert "skillopt" not in text.lower()


@pytest.mark.parametrize(
    "text", ["```\n{}```\n", "~~~~\n~~~\n{}~~~~\n", f"    {START}\n", f"Write `{START}`.\n"]
)
def test_markers_in_code_are_text(text):
    text = text.format(block("- Example\n"))
    assert add(text, "Real").startswith(text)
    assert rules_of(add(text, "Real")) == ["Real"]


def test_a_rule_cannot_forge_a_marker():
    text = add("", f"a\n{END}\nb\n{START}", "c")
    assert (text.count(START), text.count(END), len(rules_of(text))) == (1, 1, 2)


@pytest.mark.parametrize(
    ("text", "line"),
    [(f"A\n{START}\n- a\n", 2), (f"{END}\n", 1), (block("") * 2, 3), ("A\n\n```\ncode", 3)],
)
def test_a_block_in_doubt_is_refused(text, line):
    with pytest.raises(BrokenBlockError) as refusal:
        add(text, "x")
    assert refusal.value.line == line


def test_revert_keeps_hand_edits_in_the_block():
    before = block("- a\n- b\n- c\n")
    after = apply_edits(before, [Edit("replace", "x", "b"), Edit("add", "y")]).text
    edited = after.replace("- c\n", "- c\n- mine\n")
    assert revert(edited, before=before, after=after) == block("- a\n- b\n- c\n- mine\n")


BITS = [*"ab- \n\r\t*>\u2028\0語", "\r\n", "- ", "  ", "```", "~~~", "\n\n"]
PROSE = st.lists(st.sampled_from(BITS), max_size=12).map("".join)
RULES = st.lists(st.sampled_from([*BITS, START, END, "\ud800"]), max_size=8).map("".join)
EDITS = st.lists(
    st.builds(Edit, st.sampled_from(["add", "add", "replace", "delete"]), RULES, RULES), max_size=4
)
FILES = st.builds(
    lambda bom, above, middle, below: bom + above + middle + below,
    st.sampled_from(["", "\ufeff"]),
    PROSE,
    st.just("") | PROSE.map(lambda body: "\n" + block(f"- a\n{body}\n")),
    PROSE,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(FILES, EDITS)
def test_any_edits_keep_the_rest_of_any_file_and_can_be_reverted(text, edits):
    try:
        old = find_block(text)
    except BrokenBlockError:
        assume(False)
    result = apply_edits(text, edits)
    edited = result.text
    assert len(result.applied) + len(result.unmatched) == len(edits)
    assert edited.encode().startswith((old.before if old else text).encode())
    assert edited.endswith(old.after if old else "")
    assert split_at_block(edited)[0] == split_at_block(text)[0]
    assert "".join(split_at_block(edited)) == edited
    if not text.startswith("\ufeff") and text.endswith("\n") and "\r" not in text:
        by_hand = f"Top\n\n{edited}Bottom\n"
        assert revert(by_hand, before=text, after=edited) == f"Top\n\n{text}Bottom\n"
