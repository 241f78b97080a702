"""BMAD's stories.yaml: a list that runs in order, with each story's status in its spec file."""

import re
from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from ruamel.yaml.nodes import Node

from tallow.backlog.formats import Format, Row
from tallow.backlog.front_matter import MAX_SPEC_BYTES, front_matter, with_status
from tallow.backlog.keys import slug
from tallow.backlog.lenient_yaml import compose, items, member, name_of, pairs, text_of, texts_of
from tallow.backlog.model import Backlog, Status, Story, status_of
from tallow.system.errors import InputError, Problem, TallowError
from tallow.system.files import read_text, write_atomically
from tallow.system.text import listing, one_line

_ID = re.compile(r"[A-Za-z0-9]{1,40}(?:-[A-Za-z0-9]{1,40}){0,3}")
_CHECKPOINTS = ("spec_checkpoint", "done_checkpoint")
_OPTIONAL = (*_CHECKPOINTS, "invoke_dev_with", "closes_deferred")


def read(path: Path, lines: list[str]) -> tuple[list[Row], list[Problem]]:
    documents, rejected = compose([line.expandtabs(2) for line in lines])
    problems = [
        Problem(path, index + 1, f"This line is not valid YAML ({cause}). Nothing below starts.")
        for index, cause in rejected.items()
    ]
    entries = [entry for document in documents for entry in items(document)]
    ids = [name_of(member(entry, "id")) for entry in entries]
    firsts = {id_: index for index, id_ in reversed(list(enumerate(ids)))}
    stories: list[Story] = []
    for index, entry in enumerate(entries):
        key = member(entry, "id")
        line = (key or entry).start_mark.line + 1
        if not _ID.fullmatch(ids[index]):
            message = 'A story needs an "id" of letters and digits, joined by single dashes.'
            problems.append(Problem(path, line, message))
            continue
        problems += (Problem(path, line, m) for m in _mistakes(entry, index, firsts))
        stories.append(_story(entry, line, stories[-1:], is_last=entry is entries[-1]))
    # The order is strict, so a story that may be missing or misread stops all that follow it.
    first_mistake = min((problem.line for problem in problems), default=len(lines) + 1)
    ends = [*(story.line - 1 for story in stories[1:]), len(lines)]
    rows = [
        Row(replace(story, startable=end < first_mistake), None)
        for story, end in zip(stories, ends, strict=False)
    ]
    return rows, problems


def with_state(backlog: Backlog) -> Backlog:
    stories, stop = [], ""
    specs = all_specs(backlog.path)
    for listed in backlog.stories:
        story = _with_status(listed, _specs_of(listed.key, specs))
        stop = stop or story.held
        stories.append(story if story.status is Status.DONE else replace(story, held=stop))
    return replace(backlog, stories=tuple(stories))


def write(path: Path, story: Story, status: str, _note: str) -> None:
    """Write a status in the story's spec. An empty one removes a bare spec, or makes a draft."""
    spec, *others = spec_files(path, story.key) or [new_spec_file(path, story)]
    if others:
        raise TallowError(f"{path}:{story.line}: {story.held}")
    text = read_text(spec, max_bytes=MAX_SPEC_BYTES) if spec.exists() else ""
    if not status and text == with_status("", story.written_status):
        spec.unlink()
    else:
        write_atomically(spec, with_status(text, status or "draft"))


FORMAT = Format(
    read,
    done="done",
    example='a list, each with an "id", a "title" and a "description".',
    with_state=with_state,
    write=write,
    status_files=lambda path: [specs_folder(path), *all_specs(path).values()],
    story_files=lambda path, key: [path.with_name("SPEC.md"), *spec_files(path, key)],
    spec_file=lambda path, story: [*spec_files(path, story.key), new_spec_file(path, story)][0],
)


def spec_files(path: Path, key: str) -> list[Path]:
    return _specs_of(key, all_specs(path))


def new_spec_file(path: Path, story: Story) -> Path:
    name = slug(story.title)
    suffix = "-story" if name in ("unresolved", "ambiguous") else ""
    return specs_folder(path) / f"{story.key}-{name}{suffix}.md"


def specs_folder(path: Path) -> Path:
    return path.with_name("stories")


def all_specs(path: Path) -> dict[str, Path]:
    return {spec.name: spec for spec in sorted(specs_folder(path).glob("*.[mM][dD]"))}


def _specs_of(key: str, specs: dict[str, Path]) -> list[Path]:
    start = f"{key.lower()}-"
    return [spec for name, spec in specs.items() if name.lower().startswith(start)]


def _story(entry: Node, line: int, before: list[Story], *, is_last: bool) -> Story:
    key = text_of(member(entry, "id"))
    title = one_line(text_of(member(entry, "title"))) or key
    details = (text_of(member(entry, name)) for name in ("description", "invoke_dev_with"))
    return Story(
        key=key,
        line=line,
        status=Status.TODO,
        written_status="",
        title=title,
        text="\n\n".join([f"{key}: {title}", *filter(None, details)]),
        depends_on=tuple(story.key for story in before),
        spec_checkpoint=name_of(member(entry, "spec_checkpoint")) == "true",
        done_checkpoint=name_of(member(entry, "done_checkpoint")) == "true" and not is_last,
        closes_deferred=texts_of(member(entry, "closes_deferred")),
    )


def _mistakes(entry: Node, index: int, firsts: dict[str, int]) -> Iterator[str]:
    key = text_of(member(entry, "id"))
    for name in ("title", "description"):
        if not text_of(member(entry, name)):
            yield f'Give {key} a "{name}".'
    for name in _CHECKPOINTS:
        node = member(entry, name)
        if node and (name_of(node) not in ("true", "false") or getattr(node, "style", None)):
            yield f"The {name} of {key} must be true or false, without quotes."
    for name in (name_of(each) for each, _ in pairs(entry)):
        if name not in _OPTIONAL and (meant := get_close_matches(name, _OPTIONAL, 1, 0.85)):
            yield f"{key} has {name!r}, which would be ignored. Did you mean {meant[0]}?"
    if member(entry, "status"):
        yield f'Remove the "status" of {key}. It belongs in stories/{key}-*.md.'
    if firsts[key.lower()] != index:
        yield f"An earlier story has the id {key} too, letter case aside. Rename one."
    for dash in re.finditer("-", key):
        if (start := key[: dash.start()]).lower() in firsts:
            yield f"The files of {key} would pass for those of {start}. Rename one."


def _with_status(story: Story, specs: list[Path]) -> Story:
    if not specs:
        return story
    names = [f"stories/{spec.name}" for spec in specs]
    if len(specs) > 1:
        return replace(story, held=f"{story.key} has several specs: {listing(names)}. Keep one.")
    if specs[0].stem.lower()[len(story.key) :] in ("-unresolved", "-ambiguous"):
        return replace(story, held=f"{names[0]} stops the queue. Settle it, and delete the file.")
    try:
        word = front_matter(read_text(specs[0], max_bytes=MAX_SPEC_BYTES)).status
    except InputError as error:
        return replace(story, held=str(error))
    status = (status_of(word) or Status.SKIPPED) if word else Status.TODO
    held = f"{names[0]} says {one_line(word, 40)!r}, which stops the queue."
    return replace(
        story, status=status, written_status=word, held=held if status is Status.SKIPPED else ""
    )
