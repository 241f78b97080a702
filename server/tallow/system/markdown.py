"""Write anyone's text into Markdown, so that it does nothing in an editor, on GitHub or on GitLab.

A backslash stops Markdown's own syntax, but not a mention, a reference or an autolink, which hosts
find after parsing. They skip code, so a word that could be one of those becomes code.
"""

import re

from tallow.system.text import one_line

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u2028-\u202e\u2066-\u2069]")
_WORD = re.compile(r"(?<!`)`(?P<code>[^`]++)`(?!`)|[^\s`]++|`++")
_LIVE = re.compile(
    r"[`@]|[#!&%~^][\w\"]|\$\d++(?![.,]\d)|://|www\.|\w\.[a-z]{2}|:[\w+-]++:|(?:mailto|xmpp):"
    r"|\bGH-\d|\b[0-9a-f]{7,64}\b",
    re.IGNORECASE,
)
_SYNTAX = re.compile(r"[\\*\[\]<>|&~#$!{]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^\d++(?=[.)](?: |$))|^(?=[-+=:])")
# GitLab looks for these in the source, code and all. So does GitHub, in a squashed commit.
_CLOSING_KEYWORD = re.compile(
    r"\b(?:clos|fix|resolv|implement)(?:e[sd]?|s|ing)?"
    r"(?=:?[\s`]++(?:issues?\s++)?`*+(?:[^\s#]{0,200}#\d|https?:|(?-i:[A-Z][A-Z_\d]++)-\d|gh-\d|\[))",
    re.IGNORECASE,
)
_WORD_JOINER = "\u2060"
_MAX_LINE_CHARS = 10_000


def inline(text: str, *, in_table: bool = False) -> str:
    """Return the text as one line. What it has between single backticks is shown as code."""
    line = one_line(_CONTROL.sub(" ", text), _MAX_LINE_CHARS)
    parts: list[tuple[bool, str]] = []
    end = 0
    for word in _WORD.finditer(line):
        parts += [(False, line[end : word.start()]), *_pieces(word, starts_line=not word.start())]
        end = word.end()
    merged: list[tuple[bool, str]] = []
    for is_code, piece in parts:
        if merged and merged[-1][0] == is_code:
            merged[-1] = is_code, merged[-1][1] + piece
        elif piece:
            merged.append((is_code, piece))
    written = "".join(
        _code(piece, in_table) if is_code else _SYNTAX.sub(r"\\\g<0>", piece)
        for is_code, piece in merged
    )
    return _BLOCK_START.sub(r"\g<0>\\", written)


def quotation(text: str) -> str:
    """Return the text as a block quote that keeps its line breaks."""
    lines = [inline(line) for line in text.splitlines()]
    return "\n".join(f"> {line}  " if line else ">" for line in lines).rstrip()


def code_block(text: str) -> str:
    """Return the text as code. Its lines are indented, so none can be a GitLab quick action."""
    lines = [_CONTROL.sub(" ", line).rstrip() for line in text.splitlines()]
    fence = _fence(text, 3)
    return "\n".join([f" {fence}text", *(f" {line}" for line in lines), f" {fence}"])


def without_closing_keywords(markdown: str) -> str:
    """Put an invisible character into each "fixes #12", so that a merge closes no issue."""
    return _CLOSING_KEYWORD.sub(lambda word: word[0][0] + _WORD_JOINER + word[0][1:], markdown)


def _pieces(word: re.Match[str], *, starts_line: bool) -> list[tuple[bool, str]]:
    """Return the word's pieces, each with whether it is code. Punctuation after it stays prose."""
    if word["code"]:
        return [(True, word["code"])]
    if not (_LIVE.search(word[0]) or (starts_line and word[0].startswith("/"))):
        return [(False, word[0])]
    core = word[0].rstrip(".,;")
    return [(True, core), (False, word[0][len(core) :])]


def _code(text: str, in_table: bool) -> str:
    fence, padding = _fence(text, 1), " " * ("`" in text)
    return f"{fence}{padding}{text}{padding}{fence}".replace("|", r"\|" if in_table else "|")


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
