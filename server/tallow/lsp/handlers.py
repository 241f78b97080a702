"""What each command does. Night code is imported where it is used, to keep start-up short."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tallow.lsp.arguments import (
    AnswerArgument,
    Argument,
    NightArgument,
    ProposalArgument,
    RaiseArgument,
    ResumeArgument,
    RunArgument,
    SessionArgument,
    StoriesArgument,
    StoryArgument,
    SweepArgument,
    parse_argument,
)
from tallow.runs.caps import go_on_with_cap, raise_cap
from tallow.runs.liveness import find_run, live_runs
from tallow.runs.project import Project
from tallow.runs.resume import resume
from tallow.runs.stop import stop
from tallow.runs.stories import start_stories, start_sweep
from tallow.store import runs
from tallow.store.database import Store
from tallow.store.questions import Question
from tallow.store.runs import Run, Selection, State
from tallow.system.errors import RefusedError
from tallow.system.text import one_line
from tallow.views.editor.notices import (
    UNDO,
    Notice,
    answer_button,
    opening_notices,
    unanswered,
    waiting_prompts,
)
from tallow.views.editor.project_view import offers_to_raise

if TYPE_CHECKING:
    from tallow.night.edits.staging import Proposal
    from tallow.views.editor.story_texts import Text
    from tallow.views.review import Review

    Result = Notice | Review | Question | Text | Path


def _run(store: Store, project: Project, arguments: Sequence[object]) -> list[Notice]:
    wanted = parse_argument(StoriesArgument, arguments)
    selection = Selection(wanted.story, wanted.epic, wanted.max_stories)
    return opening_notices(store, start_stories(store, project, selection).id)


def _sweep(store: Store, project: Project, arguments: Sequence[object]) -> list[Notice]:
    wanted = parse_argument(SweepArgument, arguments)
    return opening_notices(store, start_sweep(store, project, wanted.max_bundles).id)


def _answer(store: Store, project: Project, arguments: Sequence[object]) -> Sequence[Result]:
    from tallow.runs import answers

    wanted = parse_argument(AnswerArgument, arguments)
    if wanted.text is None:
        asked = [q for q in answers.open_questions(store, project) if wanted.story in (None, q.key)]
        if not asked:
            about = f" about {wanted.story}" if wanted.story else ""
            return [Notice(f"Nothing is asked{about}.", "info", [])]
        return [min(asked, key=lambda question: question.answer is not None)]
    run_id = answers.answer(store, project, wanted.text, wanted.story).run_id
    if answers.is_ready_to_resume(store, run_id):
        return opening_notices(store, resume(store, project, run_id).id)
    kept = "Your answer is kept for the story's next session."
    for question in unanswered(store, run_id):
        text = f"{kept} {question.key} also asks: {one_line(question.text)}"
        return [Notice(text, "info", [answer_button(question)])]
    return [Notice(kept, "info", [])]


def _show_session(store: Store, project: Project, arguments: Sequence[object]) -> list[Text]:
    from tallow.views.editor.story_texts import find_text

    wanted = parse_argument(SessionArgument, arguments)
    return [find_text(store, project, "log", wanted.story, wanted.run, wanted.session)]


def _show_diff(store: Store, project: Project, arguments: Sequence[object]) -> list[Text]:
    from tallow.views.editor.story_texts import find_text

    wanted = parse_argument(StoryArgument, arguments)
    return [find_text(store, project, "diff", wanted.story, wanted.run)]


def _show_report(store: Store, project: Project, arguments: Sequence[object]) -> list[Path]:
    """Or, while a night waits for a handoff, its prompts."""
    run = find_run(store, project, parse_argument(RunArgument, arguments).run)
    path = waiting_prompts(store, run) or runs.folder(store, run.id) / "report.md"
    if not path.exists():
        raise RefusedError(f"Run {run.id} has no report. A night writes one as it ends.")
    return [path]


def _run_night(store: Store, project: Project, arguments: Sequence[object]) -> list[Notice]:
    from tallow.runs.nights import start_night

    wanted = parse_argument(NightArgument, arguments)
    tasks = project.root / wanted.tasks if wanted.tasks else None
    return opening_notices(store, start_night(store, project, tasks, dry_run=wanted.dry_run).id)


def _resume(store: Store, project: Project, arguments: Sequence[object]) -> list[Notice]:
    wanted = parse_argument(ResumeArgument, arguments)
    return opening_notices(store, resume(store, project, wanted.run, budget=wanted.budget).id)


def _stop(store: Store, project: Project, arguments: Sequence[object]) -> list[Notice]:
    name = parse_argument(RunArgument, arguments).run
    live = [] if name else [run.id for run in live_runs(store, project)]
    names: Sequence[str | None] = live or [name]
    return [_stopped(stop(store, project, each)) for each in names]


def _stopped(run: Run) -> Notice:
    if run.state is State.STOPPED:
        return Notice(f"Run {run.id} is stopped, and can be resumed.", "info", [])
    return Notice(f"There is nothing to stop: run {run.id} is {run.state}.", "info", [])


def _raise_budget(store: Store, project: Project, arguments: Sequence[object]) -> list[Notice]:
    if not any(arguments):
        return offers_to_raise(store, project)
    wanted = parse_argument(RaiseArgument, arguments)
    if wanted.run is None:
        raise_cap(store, project, wanted.limit, wanted.tokens, wanted.story)
    elif wanted.story is None:
        go_on_with_cap(store, project, wanted.run, wanted.limit, wanted.tokens)
    else:
        raise RefusedError("A cap is raised for a story or for a run, not for both.")
    return []


def _review(store: Store, project: Project, arguments: Sequence[object]) -> list[Review]:
    from tallow.views.review import review

    return [review(store, project, _chosen(store, project, arguments))]


def _adopt(store: Store, project: Project, arguments: Sequence[object]) -> list[Notice]:
    from tallow.runs.proposals import adopt

    files = adopt(store, project, _chosen(store, project, arguments)).files
    return [Notice(f"Adopted. {_changed(project, files)}", "info", [UNDO])]


def _undo(store: Store, project: Project, arguments: Sequence[object]) -> list[Notice]:
    from tallow.runs.proposals import undo

    parse_argument(Argument, arguments)
    changed = _changed(project, undo(store, project).files)
    return [Notice(f"Undone, and the proposal is pending again. {changed}", "info", [])]


def _discard(store: Store, project: Project, arguments: Sequence[object]) -> list[Notice]:
    from tallow.night.edits.adoption import discard

    proposals = _chosen(store, project, arguments)
    discard(store, proposals)
    names = ", ".join(proposal.name for proposal in proposals)
    return [Notice(f"Discarded the proposed edits to {names}.", "info", [])]


def _chosen(store: Store, project: Project, arguments: Sequence[object]) -> list[Proposal]:
    from tallow.views.review import chosen_proposals

    wanted = parse_argument(ProposalArgument, arguments)
    return chosen_proposals(store, project, wanted.run, wanted.skills)


def _changed(project: Project, files: list[Path]) -> str:
    from tallow.night.edits.documents import portable_path

    names = ", ".join(str(portable_path(project.root, path)) for path in files)
    return f"Changed {names}." if files else "No file had to change."


HANDLERS: dict[str, Callable[[Store, Project, Sequence[object]], Sequence[Result]]] = {
    "tallow.run": _run,
    "tallow.sweep": _sweep,
    "tallow.answer": _answer,
    "tallow.showSession": _show_session,
    "tallow.showDiff": _show_diff,
    "tallow.showReport": _show_report,
    "tallow.runNight": _run_night,
    "tallow.resume": _resume,
    "tallow.stop": _stop,
    "tallow.raiseBudget": _raise_budget,
    "tallow.reviewProposal": _review,
    "tallow.adopt": _adopt,
    "tallow.undo": _undo,
    "tallow.discard": _discard,
}
