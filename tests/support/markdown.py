"""Judge Markdown by a real renderer, and by what GitHub and GitLab look for besides."""

import re

from markdown_it import MarkdownIt

HOSTILE = """\
<img src=x onerror=alert(1)> **bold** [link](https://evil.example) ![i](//evil.example/i)
@octocat @org/team, Fixes #12, closes: a/b#3 resolves https://git.example/a/b/issues/4 GH-5
/merge
```
/close
~~~
# Heading | cell \\| `tick &#64;all :tada: !7 ~bug %v1 &9 $8 $x$ <!-- www.evil.example a@b.example
[ref]: https://evil.example
- [ ] task \x1b[2J \u202e deadbeef1 fix `#13` implements PROJ-14
===
"""
_OWN_TOKENS = re.compile(
    r"(?:heading|paragraph|bullet_list|list_item|blockquote|table|thead|tbody|tr|th|td)"
    r"_(?:open|close)|inline|text|code_inline|fence|hardbreak"
)
_FOUND_IN_PROSE = re.compile(
    r"@\w|[#!%&~]\d|\bGH-\d|://|www\.|:[a-z]+:|\b[0-9a-f]{7,40}\b|\$\d+\b(?![.,]\d)"
)
_CLOSES = re.compile(
    r"\b(?:clos|fix|resolv|implement)(?:e[sd]?|s|ing)?:? +`?(?:\S*#\d|https?://|[A-Z]{2,}-\d)", re.I
)


def tokens(markdown):
    for token in MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown):
        yield token
        yield from token.children or ()


def shown_text(markdown):
    leaves = ("text", "code_inline", "fence")
    return "".join(t.content if t.type in leaves else "\n" * t.block for t in tokens(markdown))


def assert_inert(markdown, *, closes_nothing=False):
    for token in tokens(markdown):
        assert _OWN_TOKENS.fullmatch(token.type), (token.type, markdown)
        assert token.type != "text" or not _FOUND_IN_PROSE.search(token.content), token.content
    assert not re.search(r"^/", markdown, re.MULTILINE)
    assert not (closes_nothing and _CLOSES.search(markdown))
