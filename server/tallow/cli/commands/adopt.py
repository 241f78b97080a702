"""`tallow adopt`"""

from pathlib import Path
from typing import Annotated

import typer

from tallow.cli.options import AsJson
from tallow.cli.output import print_document, say


def adopt(
    name: Annotated[
        str | None,
        typer.Argument(metavar="RUN", help="A night. Default: the newest with a pending proposal."),
    ] = None,
    skill: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only this skill, or the memory file. May be repeated."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the diff, and change nothing.")
    ] = False,
    discard: Annotated[bool, typer.Option("--discard", help="Drop the proposal instead.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write a night's proposed edits into the skill and memory files."""
    from tallow.cli.nights import diff_of, show_diff
    from tallow.night.edits import adoption
    from tallow.night.edits.staging import pending
    from tallow.runs import proposals
    from tallow.runs.project import find_project
    from tallow.store.database import Store
    from tallow.views.documents import adoption_document
    from tallow.views.review import chosen_proposals

    if dry_run and discard:
        raise typer.BadParameter("give --dry-run or --discard, not both.")
    project = find_project(Path.cwd())
    with Store() as store:
        waiting = pending(store, project.id or "")
        chosen = chosen_proposals(store, project, name, skill or None)
        # A proposal that no longer fits its file has no diff, and can still be discarded.
        diffs = [[] if discard else diff_of(project.root, each) for each in chosen]
        files: list[Path] = []
        if discard:
            adoption.discard(store, chosen)
        elif not dry_run:
            files = proposals.adopt(store, project, chosen).files

    action = "discarded" if discard else "previewed" if dry_run else "adopted"
    if as_json:
        print_document(adoption_document(action, chosen, diffs, files))
        return
    for proposal, diff in zip(chosen, diffs, strict=True) if not discard else ():
        show_diff(proposal, diff)
    names = ", ".join(proposal.name for proposal in chosen)
    endings = {
        "discarded": f"Discarded the edits to {names}.",
        "previewed": "Nothing was changed. Without --dry-run, this is written.",
        "adopted": f"Adopted the edits to {names}. `tallow undo` takes them back.",
    }
    say(endings[action])
    for proposal in waiting:
        if proposal not in chosen:
            say(f"Also pending: {proposal.name}, from night {proposal.run_id}", "dim")
