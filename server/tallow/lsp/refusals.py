"""Why a night, a job or a trial cannot start, with the buttons that go on."""

from tallow.config.load import SETTINGS_FILE, setting_line
from tallow.night.edits.documents import portable_path
from tallow.night.tasks.files import UnreviewedError
from tallow.runs.project import Project
from tallow.system.errors import InputError, TallowError
from tallow.views.buttons import Action, Button, MarkReviewed, OpenFile
from tallow.views.editor.notices import Notice


def refusal(project: Project, error: TallowError, again: Action, setting: str = "") -> Notice:
    """Return the notice. Unless the error names a file, its remedy is taken to be a setting."""
    retry = Button("Try again", again)
    if not isinstance(error, InputError):
        line = setting_line(project.root, setting) if setting else None
        settings = Button(f"Open {SETTINGS_FILE}", OpenFile(SETTINGS_FILE, line))
        return Notice(str(error), "error", [settings, retry])
    first, more = error.problems[0], len(error.problems) - 1
    name = str(portable_path(project.root, first.path))
    show = [Button(f"Open {first.path.name}", OpenFile(name, first.line))] * first.path.is_file()
    if isinstance(error, UnreviewedError):
        text = (
            f"{name} is not marked reviewed, and a night would send its tasks to a model. "
            "Read it, remove what is private, and mark it."
        )
        return Notice(text, "error", [*show, Button("Mark as reviewed", MarkReviewed(name))])
    others = f" Other mistakes: {more:,}." * bool(more)
    return Notice(f"{name}:{first.line}: {first.message}{others}", "error", [*show, retry])
