"""`tallow undo`"""

from pathlib import Path

from tallow.cli.options import AsJson
from tallow.cli.output import print_document, say


def undo(as_json: AsJson = False) -> None:
    """Take back the latest adoption, keeping your own edits since."""
    from tallow.runs import proposals
    from tallow.runs.project import find_project
    from tallow.store.database import Store

    project = find_project(Path.cwd())
    with Store() as store:
        files = proposals.undo(store, project).files
    if as_json:
        print_document({"files": [*map(str, files)]})
        return
    for path in files:
        say(f"{'Restored' if path.exists() else 'Removed'} {path}")
    if not files:
        say("No file here had its rules, so none changed. Another branch may have them.", "yellow")
    say("The adoption is undone, and its proposals are pending again.")
