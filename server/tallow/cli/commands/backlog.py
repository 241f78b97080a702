"""`tallow backlog`, which lists the stories of a backlog file."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from tallow.backlog.choice import Choice, explain_choice
from tallow.backlog.files import read_backlog
from tallow.backlog.locate import backlog_if_any
from tallow.backlog.model import Backlog
from tallow.backlog.trackers import refresh
from tallow.cli.interface import AsJson, Option, print_document
from tallow.cli.output import print_table, say
from tallow.config.load import load_settings
from tallow.runs.project import find_project
from tallow.stories.branch.reading import reader_for
from tallow.stories.issues.copy import fetch_issues
from tallow.system.errors import Problem, TallowError
from tallow.views.documents import Document


def backlog(
    file: Annotated[
        Path | None, Option("FILE", "Default: the project's backlog.", type=Path)
    ] = None,
    as_json: AsJson = False,
) -> int:
    if file is None:
        project = find_project(Path.cwd())
        root, settings = project.root, load_settings(project.root)
        fetch_issues(root, project.id, settings)
        unasked = _ask_its_database(backlog_if_any(root, settings.stories.backlog))
        read = reader_for(root, project.id, settings)
        choice = explain_choice(root, settings.stories.backlog, read)
        found = read(root / choice.chosen.name)
        found = replace(found, problems=(*unasked, *found.problems))
    else:
        choice, found = None, read_backlog(file)
    if as_json:
        more = {"choice": choice.as_json()} if choice and choice.others else {}
        print_document(_backlog_document(found) | more)
    else:
        if found.stories:
            rows = [[str(s.line), s.key, s.status.value, s.title] for s in found.stories]
            print_table(["Line", "Story", "Status", "Title"], rows, figures=["Line"])
        for problem in found.problems:
            say(str(problem), "red" if problem.severity == "error" else "yellow")
        if choice and choice.others:
            _print_choice(choice)
    return 0 if found.stories else 2


def _ask_its_database(path: Path | None) -> list[Problem]:
    try:
        if path:
            refresh(path)
    except TallowError as error:
        return [Problem(path or Path(), 1, f"This may be out of date. {error}", "warning")]
    return []


def _print_choice(choice: Choice) -> None:
    say(f"\nThis is {choice.chosen.name}, as {choice.why}.")
    rows = [[o.name, o.format, f"{o.to_do:,} of {o.total:,}"] for o in choice.others]
    print_table(["Other backlog", "Format", "To do"], rows, figures=["To do"])
    say("To use one of these, set backlog under [stories] in tallow.toml.")


def _backlog_document(backlog: Backlog) -> Document:
    def elsewhere(path: Path | None) -> Document:
        return {} if path in (None, backlog.path) else {"path": str(path)}

    return {
        "stories": [
            {"key": story.key, "line": story.line, "status": story.status} | elsewhere(story.path)
            for story in backlog.stories
        ],
        "problems": [
            {"line": problem.line, "message": problem.message, "severity": problem.severity}
            | elsewhere(problem.path)
            for problem in backlog.problems
        ],
    }
