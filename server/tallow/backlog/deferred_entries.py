"""Parse the entries of deferred-work.md, in all the shapes that people and agents write."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from markdown_it import MarkdownIt

from tallow.backlog.keys import numbered, slug
from tallow.backlog.model import Status
from tallow.system.text import one_line

# Without "lheading", a rule below an entry's fields does not make a heading of them.
_MARKDOWN = (
    MarkdownIt("commonmark", {"maxNesting": 100})
    .enable("table")
    .disable(["inline", "reference", "code", "lheading"])
)
LEAD = re.compile(r"\s*+(?:#++|[-*+]|\d++[.)])\s*+")
# "Fails when the upload is done" is open: a marker is in capitals, or set off from the title.
MARKER = re.compile(
    r"(?:(?:\s-|\s?[\u2013\u2014:(\[✅])[\s*]{0,4}(?i:resolved|done)"
    r"|(?<!(?i:not))\s\*{0,2}(?:RESOLVED|DONE))"
    r"(?:[\s,:(]{1,3}\d{4}-\d\d-\d\d)?[)\].!✅]{0,3}(?=[\s*:~]{0,8}$)"
)
_ID = re.compile(r"[*~\[]{0,4}(DW?-\d{1,9})\b[\]*~]{0,4}[\s:.\-\u2013\u2014]*+", re.IGNORECASE)
_TAGS = re.compile(r"(?>(?:\[[^\]]{1,20}\](?!\()\s*+)*)")
_BOLD = re.compile(r"\*\*.+?\*\*")
STRUCK_START = re.compile(r"~~(.+?)~~")
_FIELD = re.compile(r"\s*+(?:[-*]\s++)?[*~]*+([\w-]++)\**+\s*+:[\s*`\"']*+(.*)")
_SOURCE = re.compile(r"~*source_(?:spec|plan)\s*:", re.IGNORECASE)
_WORK_HEADING = re.compile(r"\W*(?:deferred from|from:)", re.IGNORECASE)
_SCOPE_HEADING = re.compile(r"\b(?:(?:de)?scoped?|cuts?|non-goals)\b", re.IGNORECASE)
_STATUS = re.compile(r"(?:(open)|done|resolved|closed)\b(?:\s+\d{4}-\d\d-\d\d)?", re.IGNORECASE)


@dataclass(frozen=True)
class Field:
    line: int
    column: int
    value: str


@dataclass
class Entry:
    shape: Literal["heading", "bullet", "prose"]
    start: int
    end: int
    sections: dict[int, str]
    """The headings that it is under, by line. Lines count from 0."""
    key: str = ""
    title: str = ""
    status: Status = Status.SKIPPED
    written_status: str = ""
    status_field: Field | None = None
    fields: dict[str, Field] = field(default_factory=dict)

    @property
    def closing_sections(self) -> list[int]:
        """Return the lines of the headings above it that say "resolved", entries aside."""
        return [
            line
            for line, heading in self.sections.items()
            if MARKER.search(f" - {heading}") and not _ID.match(heading)
        ]


@lru_cache(maxsize=2)
def entries(lines: tuple[str, ...]) -> list[Entry]:
    tokens = _MARKDOWN.parse("\n".join(lines).replace("\N{NO-BREAK SPACE}", " "))
    quoted = {i for t in tokens if t.type == "fence" and t.map for i in range(*t.map)}
    blocks = [
        (token.type, token.tag, token.map[0], token.map[1])
        for token in tokens
        if token.map and token.level == (token.type == "list_item_open")
    ]
    found = list(_group(blocks, lines))
    for entry in found:
        while not lines[entry.end - 1].strip() and entry.end > entry.start + 1:
            entry.end -= 1
        for index in range(entry.start + 1, entry.end):
            if index not in quoted and (match := _FIELD.match(lines[index])):
                value = Field(index, match.start(2), match[2].strip())
                if not lines[index][0].isalpha():
                    value = entry.fields.get(match[1].lower(), value)
                entry.fields[match[1].lower()] = value
        _describe(entry, content(lines[entry.start]))
    for entry, key in zip(found, numbered([entry.key for entry in found]), strict=True):
        entry.key = key
    return found


def content(line: str) -> str:
    """Return a heading or a bullet without its marks."""
    lead = LEAD.match(line)
    return line[lead.end() if lead else 0 :].strip()


def _group(blocks: list[tuple[str, str, int, int]], lines: tuple[str, ...]) -> Iterator[Entry]:
    above: dict[str, int] = {}
    growing: Entry | None = None
    for kind, tag, start, end in blocks:
        text = content(lines[start])
        if kind == "heading_open":
            above = {level: line for level, line in above.items() if level < tag}
        sections = {line: content(lines[line]) for line in above.values()}
        is_bullet = kind == "list_item_open" and bool(text)
        in_entry = growing is not None and growing.shape == "heading"
        if kind == "heading_open":
            above[tag] = start
            growing = Entry("heading", start, end, sections) if _ID.match(text) else None
            if growing:
                yield growing
        elif is_bullet and (_SOURCE.match(text) or (not in_entry and _lists_work(sections))):
            growing = None
            yield Entry("bullet", start, end, sections)
        elif kind in ("hr", "html_block", "bullet_list_open", "ordered_list_open"):
            continue
        elif growing:
            growing.end = end
        elif kind == "table_open" or is_bullet or _is_about_scope(sections, above):
            yield (growing := Entry("prose", start, end, sections))


def _lists_work(sections: dict[int, str]) -> bool:
    for heading in reversed(sections.values()):
        if _WORK_HEADING.match(heading):
            return True
        if _SCOPE_HEADING.search(heading) or _ID.match(heading):
            return False
    return True


def _is_about_scope(sections: dict[int, str], above: dict[str, int]) -> bool:
    """Return whether prose here is an entry, not an introduction to the file or to a list."""
    return any(level != "h1" for level in above) and not any(
        map(_WORK_HEADING.match, sections.values())
    )


def _describe(entry: Entry, line: str) -> None:
    if entry.shape == "prose":
        entry.title = one_line([line, *entry.sections.values()][-1], 120)
        entry.key, entry.written_status = slug(entry.title), "not work"
        return
    struck = re.match(rf"\[[xX]\]|{_TAGS.pattern}\**(?:DW?-\d+\W*?)?~~", line)
    plain = line.replace("~~", "")
    plain = plain if _ID.match(plain) else _TAGS.sub("", plain, count=1)
    bold = _BOLD.match(plain) if entry.shape == "bullet" else None
    summary = entry.fields.get("summary") if _SOURCE.match(line) else None
    title = summary.value if summary else bold[0] if bold else plain
    if (span := STRUCK_START.match(line)) and not (bold or summary or line.endswith("~~")):
        title = _TAGS.sub("", span[1], count=1)
    closed = struck or entry.closing_sections or MARKER.search(title) or MARKER.search(plain)
    id_ = _ID.match(title)
    title = MARKER.sub("", title)[id_.end() if id_ else 0 :].replace("**", "")
    entry.key = id_[1].upper() if id_ else slug(title)
    entry.title = one_line(title, 120).rstrip(":") or entry.key
    entry.status, entry.written_status = (Status.DONE, "done") if closed else (Status.TODO, "open")
    if entry.shape == "heading" and (status := entry.fields.get("status")):
        if word := _STATUS.match(status.value):
            entry.status = Status.TODO if word[1] else Status.DONE
            entry.written_status, entry.status_field = word[0], status
        elif entry.key.startswith("DW-"):
            entry.status, entry.written_status = Status.SKIPPED, status.value
