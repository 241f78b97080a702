"""Say which of a project's backlogs is in use, why, and what else there is."""

from dataclasses import dataclass
from pathlib import Path

from tallow.backlog.files import read_backlog
from tallow.backlog.formats import kind_of
from tallow.backlog.locate import Reader, Search, backlogs_in
from tallow.backlog.model import Status
from tallow.system.errors import InputError
from tallow.system.text import listing

_MOST_NAMED = 5


@dataclass(frozen=True)
class Candidate:
    name: str
    """Its path in the project, as the setting takes it."""
    format: str
    to_do: int
    total: int

    def as_json(self) -> dict[str, object]:
        return {"path": self.name, "format": self.format, "to_do": self.to_do, "total": self.total}


@dataclass(frozen=True)
class Choice:
    chosen: Candidate
    why: str
    others: tuple[Candidate, ...]
    """Those with work left come first."""

    def __str__(self) -> str:
        names = [f"{each.name} ({each.to_do:,} to do)" for each in self.others]
        return (
            f"The backlog is {self.chosen.name}, as {self.why}. "
            f"Others: {listing(names, _MOST_NAMED)}."
        )

    def as_json(self) -> dict[str, object]:
        others = [each.as_json() for each in self.others]
        return self.chosen.as_json() | {"why": self.why, "others": others}


def explain_choice(root: Path, configured: str | None, read: Reader = read_backlog) -> Choice:
    """Return the backlog that a run would take. Raises RefusedError if there is none."""
    return choice_of(Search(root, configured), read)


def choice_of(search: Search, read: Reader) -> Choice:
    first = _candidate(search.root, search.backlog, read)
    found = _with_stories(search.root, search.found, read)
    with_work = [each for each in found if each.to_do]
    if search.configured:
        chosen, why = first, "stories.backlog names it"
    elif not with_work:
        chosen, why = first, "it is the first found, and none has work left"
    else:
        place = "first found" if with_work[1:] else "only one"
        chosen, why = with_work[0], f"it is the {place} with work left"
    return Choice(chosen, why, tuple(each for each in found if each.name != chosen.name))


def candidates_in(root: Path, read: Reader = read_backlog) -> list[Candidate]:
    """Return the backlogs in the usual places that have stories, those with work left first."""
    return _with_stories(root, backlogs_in(root), read)


def _with_stories(root: Path, paths: list[Path], read: Reader) -> list[Candidate]:
    found = (_candidate(root, path, read) for path in paths)
    return sorted((each for each in found if each.total), key=lambda each: not each.to_do)


def _candidate(root: Path, path: Path, read: Reader) -> Candidate:
    try:
        stories = read(path).stories
    except InputError:
        stories = ()
    kind = kind_of(path)
    to_do = sum(story.status is Status.TODO for story in stories)
    name = path.relative_to(root).as_posix()
    return Candidate(name, kind.title if kind else "unknown", to_do, len(stories))
