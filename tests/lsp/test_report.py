"""A run's report in an editor."""

from contextlib import closing

from tallow.lsp.commands import execute
from tallow.lsp.context import Abilities
from tallow.lsp.reader import Reader
from tallow.runs.project import find_project
from tallow.views.buttons import Command


def test_one_window_offers_a_finished_runs_report_once_and_the_button_opens_it(project):
    project.tallow("run")
    found = find_project(project.root)
    with closing(Reader(found)) as first, closing(Reader(found)) as second:
        first.view_if_due(), second.view_if_due()
        [notice] = first.claim_finish_notices()
        assert first.claim_finish_notices() == second.claim_finish_notices() == []
    assert notice.text == "run finished: 1 done, 0 deferred"
    [button] = notice.buttons
    [page] = execute(Command.SHOW_REPORT, [button.action.arguments()], project.root, Abilities())
    assert page.read_text() == project.tallow("report", "--markdown").stdout
