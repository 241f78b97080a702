"""`tallow adopt` and `tallow undo`, which apply a night's proposals and take them back."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from click import UsageError

from tallow.cli.interface import AsJson, Option, print_document
from tallow.cli.nights import show_diff
from tallow.cli.output import say
from tallow.night.by_trials.status import evidence_for_proposal
from tallow.night.edits import adoption
from tallow.night.edits.staging import Proposal, pending
from tallow.runs import proposals
from tallow.runs.project import find_project
from tallow.runs.proposals import chosen_proposals, diff_of
from tallow.store.database import Store
from tallow.views.documents import Document


def adopt(
    name: Annotated[
        str | None, Option("RUN", "A night. Default: the newest with a pending proposal.")
    ] = None,
    skill: Annotated[
        Sequence[str],
        Option(
            "--skill", "Only this skill, or the memory file. May be repeated.", "NAME", repeats=True
        ),
    ] = (),
    dry_run: Annotated[bool, Option("--dry-run", "Show the diff, and change nothing.")] = False,
    discard: Annotated[bool, Option("--discard", "Drop the proposal instead.")] = False,
    as_json: AsJson = False,
) -> None:
    if dry_run and discard:
        raise UsageError("Invalid value: give --dry-run or --discard, not both.")
    project = find_project(Path.cwd())
    with Store() as store:
        waiting = pending(store, project.id or "")
        means_any = discard and not (waiting or name or skill)
        if means_any and (edit := proposals.discard_edit_on_trial(store, project)):
            if as_json:
                dropped = {"proposals": [], "files": [], "edit_on_trial": edit.summary}
                print_document({"run": edit.run_id, "action": "discarded", **dropped})
            else:
                say(f"Discarded the edit that was on trial.\n{edit.summary}")
            return
        chosen = chosen_proposals(store, project, name, skill or None)
        evidence = evidence_for_proposal(store, chosen[0].run_id)
        # A proposal that no longer fits its file has no diff, and can still be discarded.
        diffs = [[] if discard else diff_of(project.root, each) for each in chosen]
        files: list[Path] = []
        if discard:
            adoption.discard(store, chosen)
        elif not dry_run:
            files = proposals.adopt(store, project, chosen)

    action = "discarded" if discard else "previewed" if dry_run else "adopted"
    if as_json:
        by_trials = {"evidence": evidence} if evidence else {}
        print_document({**_adoption_document(action, chosen, diffs, files), **by_trials})
        return
    for proposal, diff in zip(chosen, diffs, strict=True) if not discard else ():
        show_diff(proposal, diff)
    for sentence in () if discard else evidence:
        say(sentence)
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


def undo(as_json: AsJson = False) -> None:
    project = find_project(Path.cwd())
    with Store() as store:
        files = proposals.undo(store, project)
    if as_json:
        print_document({"files": [*map(str, files)]})
        return
    for path in files:
        say(f"{'Restored' if path.exists() else 'Removed'} {path}")
    if not files:
        say("No file here had its rules, so none changed. Another branch may have them.", "yellow")
    say("The adoption is undone, and its proposals are pending again.")


def _adoption_document(
    action: str, chosen: Sequence[Proposal], diffs: Sequence[list[str]], files: Sequence[Path]
) -> Document:
    return {
        "run": chosen[0].run_id,
        "action": action,
        "proposals": [
            {
                "name": proposal.name,
                "kind": proposal.kind,
                "path": str(proposal.path),
                "confirmed": proposal.confirmed,
                "diff": "".join(f"{line}\n" for line in diff),
            }
            for proposal, diff in zip(chosen, diffs, strict=True)
        ],
        "files": [*map(str, files)],
    }
