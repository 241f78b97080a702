"""The editor's command that chooses among a project's backlogs."""

from tallow.backlog.choice import candidates_in
from tallow.backlog.locate import backlog_if_any, find_backlog
from tallow.config.edit import write_setting
from tallow.config.load import SETTINGS_FILE, load_settings
from tallow.lsp.context import Result
from tallow.lsp.window import Window
from tallow.runs.project import Project
from tallow.stories.branch.reading import reader_for
from tallow.views.buttons import Button, ChooseBacklog, RunStories
from tallow.views.editor.dialogs import Option, Pick
from tallow.views.editor.notices import Notice


def carry_out(project: Project, action: ChooseBacklog, window: Window) -> list[Result]:
    if not (action.path or action.automatic):
        return [_ask(project)]
    root = project.root
    name = find_backlog(root, action.path).relative_to(root).as_posix()
    if question := window.save_first([root / SETTINGS_FILE], Button("choose", action)):
        return [question]
    write_setting(root, "stories.backlog", name if action.path else None)
    if action.path:
        text = f"New runs work through {name}, as {SETTINGS_FILE} now says."
    elif left := load_settings(root).stories.backlog:
        text = f"New runs work through {left}, which your own settings name."
    else:
        text = f"New runs take the first backlog that has work left. Now that is {name}."
    return [Notice(text, buttons=[Button("Run stories", RunStories())])]


def _ask(project: Project) -> Result:
    root, settings = project.root, load_settings(project.root)
    in_use = backlog_if_any(root, settings.stories.backlog)
    options = [
        Option(
            Button(each.name, ChooseBacklog(each.name)),
            f"{each.to_do:,} of {each.total:,} to do" + ", in use" * (root / each.name == in_use),
            each.format,
        )
        for each in candidates_in(root, reader_for(root, project.id, settings))
    ]
    if not options:
        return Notice(
            "No backlog is in the usual places. Write tasks.md with a line such as "
            f'"- [ ] Add a login page", or set backlog under [stories] in {SETTINGS_FILE}.'
        )
    if settings.stories.backlog:
        automatic = Button("Automatic", ChooseBacklog(automatic=True))
        options.append(Option(automatic, "the first that has work left"))
    return Pick(
        "Choose Backlog", f"Which should runs work through? It is kept in {SETTINGS_FILE}.", options
    )
